// The benchmark. It runs under the test runner for its fixtures; a missed target is printed, and fails nothing.
// The order matters: rest is measured first, and the cluster is crowded last.
import { afterAll } from "vitest";
import "./footprint";
import "./terminal";
import "./operator";
import "./debug";
import "./workflow-api";
import "./rewrite";
import "./crowd";
import { publish } from "./figures";

afterAll(publish);
