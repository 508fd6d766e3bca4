// The page and the command line both go by the installation's settings.
import { expect } from "vitest";
import { helm, install, served } from "../support/install";
import { output } from "../support/programs";
import { parked, test } from "../support/space";
import { web } from "../support/web";

test("the command line uses the installed default command and TTL, as the page does", async ({
  space,
  onTestFinished,
}) => {
  const demo = JSON.parse(await output(helm(["get", "values", "stepshell", "--output=json"])));
  onTestFinished(() => install(demo).then(served));
  await install({
    ...demo,
    exec: { defaultCommand: "echo 'the installed command'" },
    argo: { ...demo.argo, debugTTL: 7777 },
  });
  await served();

  await space.startPod("app");
  expect(await output(space.stepshell(["shell", "app"]))).toBe("the installed command");
  expect(await output(space.stepshell(["shell", "app", "--", "echo", "mine"]))).toBe("mine");

  const workflow = (await space.create(parked())).metadata.name;
  const ttlOf = async (run) => (await space.get("DebugRun", run)).spec.ttlSecondsAfterFinished;
  const fromPage = await web.post(`namespaces/${space.name}/workflows/${workflow}/debug`, {
    stage: "before",
  });
  expect(await ttlOf(fromPage.body.debugRun)).toBe(7777);
  await output(space.stepshell(["rerun", workflow, "--when=before", "--name=installed"]));
  expect(await ttlOf("installed")).toBe(7777);
  await output(space.stepshell(["rerun", workflow, "--when=before", "--name=own", "--ttl=1h"]));
  expect(await ttlOf("own")).toBe(3600);
});
