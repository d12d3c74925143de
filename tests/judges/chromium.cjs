// Drives one Chromium page. Each line of input is a JSON list: a command's name and its arguments.
// Each line of output is {"result": ...} or {"error": ...}.

const { chromium } = require("playwright-core");
const readline = require("node:readline");

// Milliseconds. Only a hang takes so long, however busy the machine.
const PATIENCE = 300_000;
const FLAGS = [
  "--enable-unsafe-swiftshader",
  "--use-angle=swiftshader",
  "--disable-background-networking",
  "--no-proxy-server",
  "--js-flags=--expose-gc",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

async function main(executablePath) {
  const browser = await chromium.launch({ executablePath, args: FLAGS, timeout: PATIENCE });
  let page, requests, problems, release;
  const commands = {
    async open(url, width, height) {
      await page?.close();
      page = await browser.newPage({ viewport: { width, height } });
      page.setDefaultTimeout(PATIENCE);
      [requests, problems] = [[], []];
      page.on("request", request => requests.push(request.url()));
      page.on("pageerror", error => problems.push(String(error.stack ?? error)));
      page.on("console", message => message.type() === "error" && problems.push(message.text()));
      await page.goto(url);
    },
    evaluate: code => page.evaluate(code),
    wait: code => page.waitForFunction(code).then(() => null),
    click: selector => page.click(selector),
    fill: (selector, value) => page.fill(selector, value),
    press: key => page.keyboard.down(key),
    lift: key => page.keyboard.up(key),
    wheel: (x, y, distance) => page.mouse.move(x, y).then(() => page.mouse.wheel(0, distance)),
    screenshot: async () => (await page.screenshot()).toString("base64"),
    // Requests that match wait until they are released.
    async hold(pattern) {
      const released = new Promise(resolve => (release = resolve));
      await page.route(pattern, route => released.then(() => route.continue()));
    },
    release: () => release(),
    requests: () => requests.splice(0),
    problems: () => problems.splice(0),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...values] = JSON.parse(line);
    try {
      console.log(JSON.stringify({ result: (await commands[name](...values)) ?? null }));
    } catch (error) {
      console.log(JSON.stringify({ error: [String(error), ...problems].join("\n") }));
    }
  }
  await browser.close();
}

main(process.argv[2]);
