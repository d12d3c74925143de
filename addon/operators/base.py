"""What the operators share: when they are available, how they fail, and how they take long."""

from collections import Counter
from collections.abc import Collection
from typing import Any, ClassVar

import bpy

from ...core.support.steps import Progress, Steps, finish
from ..data import paths, sessions, storage
from ..data.wording import with_labels
from ..jobs import tasks
from ..preview import following, updating, views
from ..preview.shading import ROLE

Outcome = set[Any]
_LONGEST_FILTER = 255
"""Blender's file browser drops the characters after these."""
TERRAINS = "heights", "voxels"


class Operator(bpy.types.Operator):
    """A subclass has `act`, and may raise QuadTerraError from it."""

    bl_options = {"REGISTER", "UNDO"}
    kinds: ClassVar[tuple[str, ...]] = ()
    """The kinds of active terrain that it works on, if it needs one."""
    needs: ClassVar[tuple[str, str] | None] = None
    """A property of the terrain that must not be empty, and what to say if it is."""
    object_types: ClassVar[tuple[str, ...]] = ()
    """Those of the active object, if it takes one."""

    @classmethod
    def poll(cls, context: Any) -> bool:
        if obstacle := cls.obstacle(context):
            cls.poll_message_set(obstacle)
        return not obstacle

    @classmethod
    def obstacle(cls, context: Any) -> str:
        if tasks.modal_task():
            return "Wait for the work in progress, or press Esc to stop it"
        if context.mode != "OBJECT":
            return "Switch to Object Mode"
        active = context.view_layer.objects.active
        if cls.object_types and not (active and active.type in cls.object_types):
            return f"Select a {cls.object_types[0].lower()} object first"
        if not cls.kinds:
            return ""
        if not (obj := sessions.active(context)):
            return "Import or generate a terrain first"
        if not sessions.is_local(obj):
            return "Make the linked terrain local first"
        if obj.quadterra.kind not in cls.kinds:
            return f"Select a terrain made of {' or '.join(cls.kinds)}"
        return cls.needs[1] if cls.needs and not getattr(obj.quadterra, cls.needs[0]) else ""

    def act(self, context: Any, obj: Any) -> None:
        """`obj` is the active terrain, if there is one."""
        raise NotImplementedError

    def execute(self, context: Any) -> Outcome:
        try:
            self.act(context, self.target(context))
        except tasks.FAILURES as error:
            return self.refuse(error)
        views.redraw()
        return {"FINISHED"}

    def target(self, context: Any) -> Any:
        storage.settle_newcomers()
        context.view_layer.update()
        following.catch_up(context.scene)
        sessions.activate(context.scene, obj := sessions.active(context))
        return obj

    def refuse(self, error: BaseException) -> Outcome:
        storage.drop_unused()
        self.report({"ERROR"}, tasks.message(error))
        return {"CANCELLED"}

    def report_notices(self, obj: Any, known: Collection[str] = ()) -> None:
        for notice in sessions.terrain_of(obj).notices:
            if notice not in known:
                self.report({"WARNING"}, with_labels(notice))

    def catch_up(self, obj: Any) -> None:
        """After an edit. A script gets the new tiles now; the window's timer builds them."""
        if not self.is_watched:
            updating.interrupt(obj)
            finish(updating.update(obj, tasks.here))

    @property
    def is_watched(self) -> bool:
        """Was it started from the interface, and not by a script?"""
        return not bpy.app.background and (self.options.is_invoke or self.options.is_repeat)


class LongOperator(Operator):
    """A subclass has `work`. In the window, it shows progress and stops on Esc."""

    bl_options = {"UNDO"}

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        """Changes nothing before its last step. Returns the terrain whose tiles are to be shown."""
        raise NotImplementedError

    def act(self, context: Any, obj: Any) -> None:
        finish(self.steps(obj, tasks.here))

    def execute(self, context: Any) -> Outcome:
        if not self.is_watched:
            return super().execute(context)
        self._task = tasks.Task(self.steps(self.target(context), tasks.elsewhere), is_modal=True)
        self._is_decided, self._scene = False, context.scene.session_uid
        self._timer = context.window_manager.event_timer_add(0.02, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Outcome:
        # Only a press: the release may be that of an Esc which closed a menu.
        is_escape = event.type == "ESC" and event.value == "PRESS" and not self._is_decided
        if is_escape or not self._task.is_running:
            self.cancel(context)
            self.report({"INFO"}, "Stopped")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        if awaited := self._awaited(context):
            self._task.progress = Progress(f"Waiting for {awaited}", 0, 1)
        elif outcome := self._advance(context):
            return outcome
        stage, done, total = self._task.progress
        context.workspace.status_text_set(f"{stage}: {done:,} of {total:,}    Esc: Stop")
        views.show_progress()
        return {"PASS_THROUGH"}

    def _awaited(self, context: Any) -> str:
        """An undo step of Edit Mode would not hold the result, nor would another scene."""
        if "UNDO" not in self.bl_options:
            return ""
        if context.scene.session_uid != self._scene:
            return "its scene"
        return "" if context.mode == "OBJECT" else "Object Mode"

    def _advance(self, context: Any) -> Outcome | None:
        """None while there is more to do."""
        try:
            self._task.advance()
        except ReferenceError:  # The user deleted the terrain meanwhile.
            return {"CANCELLED"}
        except tasks.FAILURES as error:
            self.refuse(error)
            # If only the preview failed, the change needs its undo step.
            return {"FINISHED" if self._is_decided else "CANCELLED"}
        finally:
            if not self._task.is_running:
                self.cancel(context)
        return None if self._task.is_running else {"FINISHED"}

    def cancel(self, context: Any) -> None:
        if not hasattr(self, "_task"):  # A dialog or the file browser was closed.
            return
        self._task.cancel()
        storage.drop_unused()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        views.redraw()

    def steps(self, obj: Any, run: tasks.Run) -> Steps[None]:
        for terrain in sessions.terrains(bpy.context.scene):
            updating.interrupt(terrain)
        sessions.trim_scratch()
        changed = yield from self.work(obj, run)
        self._is_decided = True
        if changed:
            sessions.session_of(changed).problem = ""
            yield from updating.update(changed, run)


class FileChooser:
    """For an operator that asks for a path first."""

    def invoke(self: Any, context: Any, event: Any) -> Outcome:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class Dialog:
    """For an operator that shows its settings first."""

    def invoke(self: Any, context: Any, event: Any) -> Outcome:
        return context.window_manager.invoke_props_dialog(self, width=340)


def patterns(suffixes: Any) -> Any:
    """A `filter_glob` property."""
    text = ";".join(f"*{suffix}" for suffix in suffixes)
    if len(text) > _LONGEST_FILTER:
        # The last four letters will do, and one pattern for those that differ only in the last.
        ends = {suffix.lstrip(".")[-4:] for suffix in suffixes}
        stems = Counter(end[:-1] for end in ends if len(end) > 2)
        text = ";".join(sorted({f"*{e[:-1]}?" if stems[e[:-1]] > 1 else f"*{e}" for e in ends}))
    return bpy.props.StringProperty(default=text, options={"HIDDEN", "SKIP_SAVE"})


def path_property(subtype: Any = "FILE_PATH") -> Any:
    return bpy.props.StringProperty(
        subtype=subtype, options={"HIDDEN", "SKIP_SAVE", *paths.OPTIONS}
    )


def image_property(description: str) -> Any:
    return bpy.props.StringProperty(
        name="Image",
        description=description,
        search=lambda _operator, _context, _text: [
            i.name for i in bpy.data.images if ROLE not in i and i.type != "RENDER_RESULT"
        ],
    )
