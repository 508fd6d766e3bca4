//! The built page, embedded in the binary. `build.rs` bundles it from `src/`.
//!
//! The bundle has two HTML templates, the application and a plain message, and the assets that they
//! link to. Each asset has a gzipped copy beside it.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/dist"]
struct Bundle;

/// A script, a style sheet or an image.
pub struct Asset {
    pub content_type: String,
    pub bytes: Cow<'static, [u8]>,
}

/// Finds a file under `assets/`, or its gzipped copy. The templates are never served as they are.
pub fn asset(path: &str, gzipped: bool) -> Option<Asset> {
    if !path.starts_with("assets/") {
        return None;
    }
    let plain = Bundle::get(path)?;
    let content_type = plain.metadata.mimetype().to_owned();
    let bytes = if gzipped {
        Bundle::get(&format!("{path}.gz"))?.data
    } else {
        plain.data
    };
    Some(Asset {
        content_type,
        bytes,
    })
}

/// Writes the application's HTML. `path_prefix` is where the site is mounted.
pub fn page(path_prefix: &str) -> String {
    template("index.html").replace("%prefix%", &escape(path_prefix))
}

/// A page with no script, for those who are not logged in.
pub struct Message<'a> {
    pub title: &'a str,
    pub text: &'a str,
    /// Where to log in.
    pub link: &'a str,
}

impl Message<'_> {
    /// Writes the message's HTML. `path_prefix` is where the site is mounted.
    pub fn page(&self, path_prefix: &str) -> String {
        template("message.html")
            .replace("%prefix%", &escape(path_prefix))
            .replace("%title%", &escape(self.title))
            .replace("%text%", &escape(self.text))
            .replace("%link%", &escape(self.link))
    }
}

fn template(name: &str) -> String {
    match Bundle::get(name) {
        Some(file) => String::from_utf8_lossy(&file.data).into_owned(),
        None => String::new(),
    }
}

/// Escapes a value so that it stays text in HTML, inside an attribute too.
///
/// `%` is escaped as well, so that a value cannot hold the placeholder of a later one.
fn escape(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        if matches!(character, '<' | '>' | '&' | '"' | '\'' | '%') {
            escaped.push_str(&format!("&#{};", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
