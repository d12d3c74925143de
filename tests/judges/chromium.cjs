// Drives one Chromium page. Each line of input is a JSON list: a command's name and its arguments.
// Each line of output is {"result": ...} or {"error": ...}.

const { chromium } = require("playwright-core");
const { readFileSync } = require("node:fs");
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
  // One page for all, since a new one must compile its scripts and shaders again.
  const page = await browser.newPage();
  const devTools = await page.context().newCDPSession(page);
  const requests = [], problems = [];
  let release;
  page.setDefaultTimeout(PATIENCE);
  page.on("request", request => requests.push(request.url()));
  page.on("pageerror", error => problems.push(String(error.stack ?? error)));
  page.on("console", message => message.type() === "error" && problems.push(message.text()));
  await page.addInitScript(() => {
    const wait = setTimeout;
    // An address that ends so makes the page's long pauses ten times shorter.
    if (location.hash === "#hurry") window.setTimeout = (call, pause, ...more) => wait(call, pause / 10, ...more);
  });
  const commands = {
    async open(url, width, height) {
      await page.setViewportSize({ width, height });
      requests.length = problems.length = 0;
      await page.goto(url, { waitUntil: "domcontentloaded" });
    },
    async leave() {
      await page.goto("about:blank");
      await commands.mend();
      await commands.touchScreen(false);
    },
    evaluate: code => page.evaluate(code),
    wait: code => page.waitForFunction(code, null, { polling: 50 }).then(() => null),
    click: selector => page.click(selector),
    press: key => page.keyboard.down(key),
    lift: key => page.keyboard.up(key),
    wheel: (x, y, distance) => page.mouse.move(x, y).then(() => page.mouse.wheel(0, distance)),
    async drag(button, from, to) {
      await page.mouse.move(...from);
      await page.mouse.down({ button });
      await page.mouse.move(...to, { steps: 2 });
      await page.evaluate(() => new Promise(requestAnimationFrame));
      await page.mouse.up({ button });
    },
    touchScreen: enabled => devTools.send("Emulation.setTouchEmulationEnabled", { enabled, maxTouchPoints: 2 }),
    // Each step has a place for every finger.
    async touch(...steps) {
      for (const [number, places] of [...steps, []].entries()) {
        const type = !number ? "touchStart" : places.length ? "touchMove" : "touchEnd";
        await devTools.send("Input.dispatchTouchEvent", { type, touchPoints: places.map(([x, y], id) => ({ x, y, id })) });
        await page.evaluate(() => new Promise(requestAnimationFrame));
      }
    },
    screenshot: async () => (await page.screenshot()).toString("base64"),
    // Requests that match wait until they are released.
    async hold(pattern) {
      const released = new Promise(resolve => (release = resolve));
      await page.route(pattern, route => released.then(() => route.fallback()));
    },
    release: () => release(),
    cut: pattern => page.route(pattern, route => route.abort("internetdisconnected")).then(() => null),
    // Answers a CDN's addresses from a node_modules folder, so that no request leaves the browser.
    async standIn(cdn, modules, altered) {
      await page.route(`${cdn}**`, route => {
        const [, name, version, path] = route.request().url().slice(cdn.length).match(/^(.+?)@(.+?)\/(.*)/);
        if (JSON.parse(readFileSync(`${modules}/${name}/package.json`)).version !== version) return route.abort();
        const file = `${modules}/${name}/${path}`, headers = { "Access-Control-Allow-Origin": "*" };
        if (!altered || !path.endsWith(altered)) return route.fulfill({ path: file, headers });
        return route.fulfill({ body: `${readFileSync(file)} `, contentType: "text/javascript", headers });
      });
    },
    mend: () => page.unrouteAll({ behavior: "ignoreErrors" }),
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
