//! An error as a status, and as JSON.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::message::remove_credentials;
use crate::service::Error;

impl Error {
    /// The status, and what the caller is told. The server's own faults go to the log.
    pub fn told(&self) -> (StatusCode, String) {
        let mut message = self.to_string();
        remove_credentials(&mut message);
        let status = match self {
            Self::Unidentified(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Bad(_) => StatusCode::BAD_REQUEST,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Failed(_) => {
                tracing::error!(error = message, "a request failed");
                message = "the server could not do that, and its log says why".into();
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        (status, message)
    }
}

/// Goes with an error's response, so that a page can be made of it.
#[derive(Clone)]
pub struct Told(pub String);

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, message) = self.told();
        let mut response = (status, Json(json!({ "error": message }))).into_response();
        response.extensions_mut().insert(Told(message));
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "60"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
