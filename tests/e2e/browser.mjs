// Drives a browser for browser.py. Each line of input is a call of Playwright's page, as JSON:
// ["mouse.click", 10, 20]. Each line of output has its result, and what the page did wrong so far.

import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

// Playwright is held at 1.62: later ones send a command that Debian's Firefox does not know.
const executablePath = process.argv[2];
const browser = await (executablePath.includes("firefox")
  ? firefox.launch({ executablePath, channel: "moz-firefox" })
  : chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] }));
const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
const faults = [];
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("pageerror", (error) => faults.push(String(error)));
page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("request", (request) => {
  const isPage = request.isNavigationRequest() && request.url().startsWith("file:");
  if (!isPage) faults.push(`request: ${request.url()}`);
});

for await (const line of createInterface({ input: process.stdin })) {
  const [path, ...values] = JSON.parse(line);
  const [method, part] = path.split(".").reverse();
  const target = part ? page[part] : page;
  const result = await target[method](...values).catch((error) => faults.push(String(error)));
  const hasValue = !["goto", "reload", "goBack", "screenshot", "waitForSelector"].includes(method);
  console.log(JSON.stringify({ result: hasValue ? result : null, faults: faults.splice(0) }));
}
await browser.close();
