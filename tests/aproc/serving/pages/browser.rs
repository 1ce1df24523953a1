//! What a browser with no scripts does: it keeps a cookie, and sends a page's hidden fields back with a form.

use reqwest::blocking::multipart::{Form, Part};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;

use crate::serving::server::{Server, admin, http};
use crate::site::Site;

pub struct Browser {
    url: String,
    pub cookie: String,
    http: Client,
}

pub struct Page {
    pub headers: HeaderMap,
    pub html: String,
}

/// Sends a request, and checks its status.
#[track_caller]
pub fn load(status: u16, request: RequestBuilder) -> Page {
    let response = request.send().unwrap();
    let (found, headers, html) = (response.status().as_u16(), response.headers().clone(), response.text().unwrap());
    assert_eq!(found, status, "{html}");
    Page { headers, html }
}

impl Page {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The name and the value of each input of a type.
    pub fn inputs(&self, kind: &str) -> Vec<(String, String)> {
        let opening = format!("<input type=\"{kind}\" name=\"");
        let input = |rest: &str| {
            let parts: Vec<_> = rest.splitn(4, '"').collect();
            (parts[0].to_owned(), parts[2].to_owned())
        };
        self.html.split(&opening).skip(1).map(input).collect()
    }

    pub fn fields(&self, entered: &[(&str, &str)]) -> Vec<(String, String)> {
        let entered = entered.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        self.inputs("hidden").into_iter().chain(entered).collect()
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.html.contains(words), "no {words:?} in {}", self.html);
        self
    }

    #[track_caller]
    pub fn omits(&self, words: &str) -> &Self {
        assert!(!self.html.contains(words), "{words:?} in {}", self.html);
        self
    }

    /// The address of each piece that it links to.
    pub fn pieces(&self) -> Vec<&str> {
        self.html.split('"').filter(|value| value.contains("/pieces/")).collect()
    }
}

impl Browser {
    pub fn stranger(server: &Server) -> Self {
        Self { url: server.url.clone(), cookie: String::new(), http: http() }
    }

    pub fn of(server: &Server, site: &Site, name: &str) -> Self {
        let mut browser = Self::stranger(server);
        browser.sign_in(&admin(site, &["token", name]));
        browser
    }

    pub fn sign_in(&mut self, secret: &str) -> Page {
        let page = load(303, self.posting("/sign-in").form(&[("secret", secret)]));
        self.cookie = page.header("set-cookie").split(';').next().unwrap().to_owned();
        page
    }

    pub fn getting(&self, path: &str) -> RequestBuilder {
        self.http.get(format!("{}{path}", self.url)).header("cookie", &self.cookie)
    }

    pub fn posting(&self, path: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url)).header("cookie", &self.cookie)
    }

    #[track_caller]
    pub fn get(&self, status: u16, path: &str) -> Page {
        load(status, self.getting(path))
    }

    #[track_caller]
    pub fn send(&self, status: u16, path: &str, from: &Page, entered: &[(&str, &str)]) -> Page {
        load(status, self.posting(path).form(&from.fields(entered)))
    }

    /// Loads a page afresh, and sends its form.
    #[track_caller]
    pub fn fill(&self, status: u16, path: &str, entered: &[(&str, &str)]) -> Page {
        self.send(status, path, &self.get(200, path), entered)
    }

    /// Each file is its control, its name and what it holds.
    #[track_caller]
    pub fn upload(&self, status: u16, path: &str, entered: &[(&str, &str)], files: &[(&str, &str, &str)]) -> Page {
        let fields = self.get(200, path).fields(entered).into_iter();
        let form = fields.fold(Form::new().percent_encode_noop(), |form, (name, value)| form.text(name, value));
        let form = files.iter().fold(form, |form, &(control, name, text)| {
            form.part(control.to_owned(), Part::text(text.to_owned()).file_name(name.to_owned()))
        });
        load(status, self.posting(path).multipart(form))
    }
}
