import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { download, type Pod, route, upload } from "../../api";
import { useAction } from "../../hooks";
import { withQuery } from "../../links";
import { ActionButton } from "../../widgets/buttons";
import { Problem } from "../../widgets/states";

interface Place {
  pod: Pod;
  container: string;
}

export function fileAddress({ pod, container }: Place, path: string, name?: string): string {
  return withQuery(route(pod.namespace, "pods", pod.name, "files"), { container, path, name });
}

export function Files(place: Place): VNode {
  const [path, setPath] = useState("/tmp");
  const [sent, setSent] = useState("");
  const picker = useRef<HTMLInputElement>(null);
  const uploading = useAction();
  function send(input: HTMLInputElement): void {
    const file = input.files?.[0];
    input.value = "";
    if (!file) return;
    setSent(`${file.name} to ${path}`);
    uploading.run(() => upload(fileAddress(place, path, file.name), file));
  }
  return (
    <>
      <input
        aria-label="File or folder in the container"
        spellcheck={false}
        value={path}
        onInput={(event) => setPath(event.currentTarget.value)}
      />
      <div class="bar">
        <ActionButton
          label="Download"
          busyLabel="Downloading…"
          act={() => download(fileAddress(place, path))}
        />
        <button type="button" disabled={uploading.isBusy} onClick={() => picker.current?.click()}>
          Upload
        </button>
        <input ref={picker} type="file" hidden onChange={(event) => send(event.currentTarget)} />
      </div>
      {(uploading.isBusy || uploading.isDone) && (
        <p class="quiet" role="status">
          {uploading.isBusy ? `Sending ${sent}…` : `Sent ${sent}`}
        </p>
      )}
      <Problem error={uploading.error} />
    </>
  );
}
