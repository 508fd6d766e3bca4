//! The built page, embedded in the binary. `build.rs` bundles it from `src/`.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/dist"]
struct Bundle;

pub struct Asset {
    pub content_type: String,
    pub bytes: Cow<'static, [u8]>,
}

/// The application. `path_prefix` is where the site is mounted.
pub fn page(path_prefix: &str) -> String {
    document("index.html", &[("prefix", path_prefix)])
}

/// A page with no script, for those who are not logged in.
pub struct Message<'a> {
    pub title: &'a str,
    pub text: &'a str,
    /// Where to log in.
    pub link: &'a str,
}

impl Message<'_> {
    pub fn page(&self, path_prefix: &str) -> String {
        document(
            "message.html",
            &[
                ("prefix", path_prefix),
                ("title", self.title),
                ("text", self.text),
                ("link", self.link),
            ],
        )
    }
}

/// Fills each `%name%`. A value stays text, and cannot hold a placeholder for a later one.
fn document(file: &str, values: &[(&str, &str)]) -> String {
    let escape = |c: char| {
        if "<>&\"'%".contains(c) {
            format!("&#{};", u32::from(c))
        } else {
            c.to_string()
        }
    };
    let template =
        String::from_utf8_lossy(&Bundle::get(file).map(|file| file.data).unwrap_or_default())
            .into_owned();
    values.iter().fold(template, |page, (name, value)| {
        page.replace(
            &format!("%{name}%"),
            &String::from_iter(value.chars().map(escape)),
        )
    })
}

pub fn asset(path: &str, gzipped: bool) -> Option<Asset> {
    let plain = Bundle::get(path).filter(|_| path.starts_with("assets/"))?;
    let content_type = plain.metadata.mimetype().to_owned();
    let file = if gzipped {
        Bundle::get(&format!("{path}.gz"))?
    } else {
        plain
    };
    Some(Asset {
        content_type,
        bytes: file.data,
    })
}
