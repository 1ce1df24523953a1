//! The stylesheet, the script and the icon. They hold nothing of the workspace, and sign-in needs them.

use std::sync::LazyLock;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use crate::digest::Digest;
use crate::serve::api::given::InPath;
use crate::service::Error;

const ASSETS: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("script.js", "text/javascript; charset=utf-8", include_str!("assets/script.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// It changes with what the assets hold, so a browser may keep them for good.
pub fn address(name: &str) -> String {
    static EDITION: LazyLock<String> = LazyLock::new(|| Digest::of(ASSETS.map(|(.., body)| body).concat()).hex());
    format!("/assets/{name}?{}", &EDITION[..12])
}

pub async fn serve(InPath(name): InPath<String>) -> Result<Response, Error> {
    let found = ASSETS.into_iter().find(|(known, ..)| *known == name);
    let (_, kind, body) = found.ok_or_else(|| Error::NotFound("there is no such file".into()))?;
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")], body).into_response())
}
