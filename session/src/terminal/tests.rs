//! A terminal's rules: one at a time in `examples`, and under any order of events in `properties`.

mod examples;
mod properties;
