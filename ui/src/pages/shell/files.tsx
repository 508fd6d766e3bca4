// Copying files to and from a container.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { download, upload } from "../../api/actions";
import type { Pod } from "../../api/types";
import { useAction } from "../../hooks/use-action";
import { ActionButton } from "../../widgets/action-button";
import { Problem } from "../../widgets/notices";

interface FilesProps {
  pod: Pod;
  container: string;
}

export function Files({ pod, container }: FilesProps): VNode {
  const [path, setPath] = useState("/tmp");
  const [uploadDescription, setUploadDescription] = useState("");
  const picker = useRef<HTMLInputElement>(null);
  const uploading = useAction();
  const isSending = uploading.status === "busy";

  function uploadPickedFile(input: HTMLInputElement): void {
    const file = input.files?.[0];
    // Otherwise picking the same file again would be no change.
    input.value = "";
    if (!file) return;
    setUploadDescription(`${file.name} to ${path}`);
    uploading.run(async () => {
      const { destination, warnings } = await upload({ pod, container, path }, file);
      setUploadDescription([`${file.name} to ${destination}`, ...warnings].join("; "));
    });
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
          act={() => download({ pod, container, path })}
        />
        <button type="button" disabled={isSending} onClick={() => picker.current?.click()}>
          Upload
        </button>
        <input
          ref={picker}
          type="file"
          hidden
          onChange={(event) => uploadPickedFile(event.currentTarget)}
        />
      </div>
      {(isSending || uploading.status === "done") && (
        <p class="quiet" role="status">
          {isSending ? `Sending ${uploadDescription}…` : `Sent ${uploadDescription}`}
        </p>
      )}
      <Problem error={uploading.error} />
    </>
  );
}
