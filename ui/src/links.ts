// The addresses of our own pages, relative to the page's <base>.

type Query = Record<string, string | null | undefined>;

export function withQuery(address: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `${address}?${new URLSearchParams(given)}` : address;
}

export function homeLink(ns: string, tab?: string): string {
  return withQuery("./", { ns, tab });
}

export function workflowLink(namespace: string, name: string, query: Query = {}): string {
  return withQuery(`wf/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`, query);
}

export function shellLink(namespace: string, pod: string, query: Query = {}): string {
  return withQuery(`shell/${encodeURIComponent(namespace)}/${encodeURIComponent(pod)}`, query);
}

export function queryValue(name: string): string | undefined {
  return new URLSearchParams(location.search).get(name) || undefined;
}
