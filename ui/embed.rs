//! The built page, embedded in the binary. `build.rs` bundles it from `src/`.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/dist"]
struct Bundle;

pub struct Asset {
    pub content_type: String,
    pub bytes: Cow<'static, [u8]>,
}

/// The one HTML document. `path_prefix` is where the site is mounted, and must be free of HTML's special characters.
pub fn page(path_prefix: &str) -> String {
    let document = Bundle::get("index.html").map(|file| file.data).unwrap_or_default();
    String::from_utf8_lossy(&document).replacen(r#"<base href="/""#, &format!(r#"<base href="{path_prefix}/""#), 1)
}

pub fn asset(path: &str, gzipped: bool) -> Option<Asset> {
    let plain = Bundle::get(path).filter(|_| path.starts_with("assets/"))?;
    let content_type = plain.metadata.mimetype().to_owned();
    let file = if gzipped { Bundle::get(&format!("{path}.gz"))? } else { plain };
    Some(Asset { content_type, bytes: file.data })
}
