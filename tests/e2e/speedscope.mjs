// speedscope.mjs CHROMIUM FILE...: opens each file in speedscope, has speedscope save what it
// understood, and prints that as one line. The page is given nothing but local files.
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [executablePath, ...files] = process.argv.slice(2);
const app = new URL("../node_modules/speedscope/dist/release/index.html", import.meta.url);
const browser = await chromium.launch({ executablePath });
try {
  const context = await browser.newContext({ offline: true });
  context.setDefaultTimeout(200_000);
  for (const file of files) {
    const page = await context.newPage();
    const refusal = new Promise((_, reject) => {
      page.on("dialog", (dialog) => reject(new Error(`${file}: ${dialog.message()}`)));
    });
    await page.goto(app.href);
    await page.setInputFiles("input[type=file]", file);
    await Promise.race([refusal, page.waitForFunction('document.title != "speedscope"')]);
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText("Export").click(),
    ]);
    console.log(readFileSync(await saved.path(), "utf8"));
  }
} finally {
  await browser.close();
}
