"""The one error that QuadTerra raises for anything that a user can put right."""


class QuadTerraError(Exception):
    """What was found, what was expected and what to do, read as one sentence.

    >>> str(QuadTerraError("a.raw holds 7 bytes", "an even number", "check the sample type"))
    'a.raw holds 7 bytes, expected an even number; check the sample type.'
    """

    def __init__(self, found: str, expected: str = "", advice: str = "") -> None:
        super().__init__(found, expected, advice)
        self.found = found
        self.expected = expected
        self.advice = advice

    def __str__(self) -> str:
        expected = f", expected {self.expected}" if self.expected else ""
        advice = f"; {self.advice}" if self.advice else ""
        return f"{self.found}{expected}{advice}."
