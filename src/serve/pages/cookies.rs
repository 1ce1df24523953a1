//! The two cookies: the session, and a notice on its way to the page after a redirect.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

use crate::serve::App;

#[derive(Clone, Copy)]
pub enum Jar {
    Session,
    Notice,
}

fn is_secure(app: &App) -> bool {
    app.options.public_url.scheme() == "https"
}

impl Jar {
    /// A browser shares cookies between the ports of a host, so the port is in the name.
    fn name(self, app: &App) -> String {
        let prefix = if is_secure(app) { "__Host-" } else { "" };
        let port = app.options.public_url.port().map_or(String::new(), |port| format!("-{port}"));
        match self {
            Self::Session => format!("{prefix}aproc-session{port}"),
            Self::Notice => format!("{prefix}aproc-notice{port}"),
        }
    }

    pub fn get(self, app: &App, headers: &HeaderMap) -> Option<String> {
        let lines = headers.get_all(COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let name = self.name(app);
        lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .find(|cookie| cookie.name() == name)
            .map(|cookie| cookie.value().into())
    }

    /// `value` is already fit for a cookie. An empty one removes it.
    pub fn set(self, app: &App, value: &str, mut response: Response) -> Response {
        let life = match self {
            _ if value.is_empty() => Duration::ZERO,
            // The longest that browsers allow. The server decides when a session ends.
            Self::Session => Duration::days(400),
            Self::Notice => Duration::minutes(1),
        };
        let cookie = Cookie::build((self.name(app), value)).path("/").max_age(life);
        let cookie = cookie.http_only(true).same_site(SameSite::Lax).secure(is_secure(app));
        if let Ok(line) = HeaderValue::try_from(cookie.to_string()) {
            response.headers_mut().append(SET_COOKIE, line);
        }
        response
    }
}
