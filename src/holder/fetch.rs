//! Reads a web page for a `map … as page` line, where the workspace allows its address.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

use super::Recall;

const LARGEST_PAGE: usize = 4 << 20;
const LONGEST_FETCH: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 5;
const LINE_WIDTH: usize = 120;

pub fn address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains(char::is_whitespace))
}

pub fn is_allowed(url: &Url, allowed: &[Url]) -> bool {
    // Some servers decode these into separators, which could lead back out of an allowed folder.
    let hides_separator = ["%2f", "%5c", "..;"].iter().any(|hidden| url.path().to_ascii_lowercase().contains(hidden));
    allowed.iter().filter(|root| root.origin() == url.origin()).any(|root| {
        let rest = url.path().strip_prefix(root.path().trim_end_matches('/'));
        root.path() == "/" || (!hides_separator && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    })
}

/// The words of the page at an address. Each redirect must be allowed too.
pub async fn page(url: Url, allowed: &[Url], mut recall: Recall) -> Result<String, String> {
    tokio::select! {
        page = tokio::time::timeout(LONGEST_FETCH, follow(url, allowed)) => page.map_err(|_| "the page took too long")?,
        () = recall.fired() => Err("the job was recalled".into()),
    }
}

async fn follow(mut url: Url, allowed: &[Url]) -> Result<String, String> {
    let failed = |error: reqwest::Error| format!("the page could not be fetched: {error}");
    for _ in 0..=MOST_REDIRECTS {
        if !is_allowed(&url, allowed) {
            return Err(format!(
                "the workspace does not allow {url} to be fetched; `fetch` under [run] lists what it does"
            ));
        }
        let client = Client::builder().redirect(Policy::none()).user_agent("aproc").build().map_err(failed)?;
        let mut response =
            client.get(url.clone()).send().await.and_then(reqwest::Response::error_for_status).map_err(failed)?;
        let header =
            |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
        if response.status().is_redirection() {
            url = url
                .join(&header(reqwest::header::LOCATION))
                .map_err(|error| format!("{url} redirects to no address: {error}"))?;
            continue;
        }
        let media: mime_guess::Mime =
            header(CONTENT_TYPE).parse().map_err(|_| format!("{url} does not say what type it is"))?;
        let is_html = matches!(media.subtype().as_str(), "html" | "xhtml");
        if media.type_() != "text" && media.subtype() != "json" && !is_html {
            return Err(format!("{url} is {media}, and not a page of text"));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bytes.extend(chunk);
            if bytes.len() > LARGEST_PAGE {
                return Err(format!("{url} is larger than {} MiB", LARGEST_PAGE >> 20));
            }
        }
        let text = decoded(&bytes, Some(&media))
            .ok_or_else(|| format!("{url} is not in UTF-8, or in the encoding that its header names"))?;
        return if is_html { reading(&text) } else { Ok(text) };
    }
    Err(format!("{url} redirects more than {MOST_REDIRECTS} times"))
}

/// The text, if it is sound in the encoding that its type names, or else in UTF-8.
pub fn decoded(bytes: &[u8], media: Option<&mime_guess::Mime>) -> Option<String> {
    let label = media.and_then(|media| media.get_param("charset"));
    let encoding = label.and_then(|label| encoding_rs::Encoding::for_label(label.as_str().as_bytes()));
    let (text, _, is_malformed) = encoding.unwrap_or(encoding_rs::UTF_8).decode(bytes);
    (!is_malformed).then(|| text.into_owned())
}

pub fn reading(html: &str) -> Result<String, String> {
    html2text::from_read(html.as_bytes(), LINE_WIDTH)
        .map_err(|error| format!("the page cannot be read as text: {error}"))
}

#[cfg(test)]
mod tests {
    use super::is_allowed;

    #[test]
    fn only_addresses_at_or_under_an_allowed_one_are_fetched() {
        let allowed = ["https://a.example/docs".parse().unwrap()];
        for (address, expected) in [
            ("https://a.example/docs", true),
            ("https://A.example:443/docs/guide?x=1", true),
            ("https://a.example/docs-private", false),
            ("https://a.example/docs/../admin", false),
            ("https://a.example/docs/%2e%2e/admin", false),
            ("https://a.example/docs/..%2Fadmin", false),
            ("http://a.example/docs", false),
            ("https://a.example:8443/docs", false),
            ("https://a.example.b.example/docs", false),
            ("https://a.example@b.example/docs", false),
        ] {
            assert_eq!(is_allowed(&address.parse().unwrap(), &allowed), expected, "{address}");
        }
    }
}
