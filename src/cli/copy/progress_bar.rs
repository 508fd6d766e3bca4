//! A copy's progress bar. It shows only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A folder's size is not known beforehand.
pub fn progress_bar(size: Option<u64>) -> anyhow::Result<ProgressBar> {
    let bar = match size {
        Some(size) => ProgressBar::new(size).with_style(ProgressStyle::with_template(
            "{bytes} of {total_bytes} {wide_bar} {bytes_per_sec}",
        )?),
        None => ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{bytes} {bytes_per_sec}")?),
    };
    Ok(bar.with_finish(ProgressFinish::AndClear))
}
