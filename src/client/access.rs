//! Where the server is, and what is shown to it.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use reqwest::header::HeaderValue;
use reqwest::{Certificate, Url};

use super::Error;
use crate::files;
use crate::workspace::is_loopback;

pub const SERVER: &str = "APROC_SERVER";
pub const TOKEN: &str = "APROC_TOKEN";
pub const TOKEN_FILE: &str = "APROC_TOKEN_FILE";
pub const CA_FILE: &str = "APROC_CA_FILE";

pub struct Access {
    pub address: Address,
    pub token: Token,
    /// Trusted in place of the system's, if there are any.
    pub authorities: Vec<Certificate>,
}

/// An address that a token may safely be sent to: over TLS, or on this machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Address(Url);

/// It has no `Debug` or `Display`, so that it cannot be printed.
#[derive(Clone)]
pub struct Token(HeaderValue);

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

impl Access {
    pub fn from_environment(address: Address) -> Result<Self, Error> {
        let token = match (variable(TOKEN), variable(TOKEN_FILE)) {
            (Some(token), None) => Token::new(&token.to_string_lossy(), TOKEN)?,
            (None, Some(path)) => Token::read(Path::new(&path))?,
            (Some(_), Some(_)) => return Err(Error::Setting(format!("set only one of {TOKEN} and {TOKEN_FILE}"))),
            (None, None) => {
                return Err(Error::Setting(format!(
                    "{address} needs a token: put it in {TOKEN}, or name its file in {TOKEN_FILE}; an admin makes one with `aproc admin token NAME`"
                )));
            }
        };
        Self::with(address, token)
    }

    /// With any private authority that the environment names.
    pub fn with(address: Address, token: Token) -> Result<Self, Error> {
        let authorities = variable(CA_FILE).map(|path| authorities(Path::new(&path))).transpose()?;
        Ok(Self { address, token, authorities: authorities.unwrap_or_default() })
    }
}

fn authorities(path: &Path) -> Result<Vec<Certificate>, Error> {
    let text = files::read_text(path).map_err(|error| Error::Setting(format!("{CA_FILE}: {error}")))?;
    let found = Certificate::from_pem_bundle(text.as_bytes()).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::Setting(format!("{CA_FILE}: {} holds no certificate in PEM form", path.display())))
}

impl Token {
    /// `source` says in an error where the text came from.
    pub fn new(text: &str, source: &str) -> Result<Self, Error> {
        let text = text.trim();
        let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        let header = HeaderValue::try_from(format!("Bearer {text}")).ok().filter(|_| is_word);
        let mut header =
            header.ok_or_else(|| Error::Setting(format!("{source} must hold a token and nothing else")))?;
        header.set_sensitive(true);
        Ok(Self(header))
    }

    fn read(path: &Path) -> Result<Self, Error> {
        // The path is not quoted, as it may be a token that was put in the wrong variable.
        let text = files::read_text(path)
            .map_err(|_| Error::Setting(format!("{TOKEN_FILE} does not name a text file that can be read")))?;
        Self::new(text.trim_start_matches('\u{feff}'), &format!("the file that {TOKEN_FILE} names"))
    }

    pub(super) fn header(&self) -> HeaderValue {
        self.0.clone()
    }
}

impl Address {
    /// The address that was given, or else the environment's, if there is either.
    pub fn chosen(given: Option<&str>) -> Result<Option<Self>, Error> {
        let inherited = || Self::inherited().map(|address| address.map_err(|why| format!("{SERVER}: {why}")));
        let given = given.map(|address| address.parse().map_err(|why| format!("--server: {why}")));
        given.or_else(inherited).transpose().map_err(Error::Setting)
    }

    pub fn inherited() -> Option<Result<Self, &'static str>> {
        variable(SERVER).map(|address| address.to_string_lossy().parse())
    }

    pub fn url(&self) -> &Url {
        &self.0
    }
}

impl FromStr for Address {
    /// It never quotes the address, which may hold a password.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = Self(url.ok_or("a server's address looks like https://aproc.example.com")?);
        let Self(url) = &address;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            Err("a server's address has no user, password, `?` or `#`; the token goes in APROC_TOKEN")
        } else if url.scheme() == "http" && !is_loopback(url) {
            Err("plain http:// would show the token to the network; use https://, or a tunnel to 127.0.0.1")
        } else {
            Ok(address)
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn a_token_goes_only_over_tls_or_to_this_machine() {
        let is_taken = |text: &str| text.parse::<Address>().is_ok();
        for safe in ["https://example.com/aproc/", "http://127.0.0.1:80", "http://LOCALHOST:1", "http://[::1]:1"] {
            assert!(is_taken(safe), "{safe}");
        }
        let plain = ["http://example.com", "http://localhost.example.com", "http://127.0.0.1.example.com"];
        let odd = ["http://127.0.0.1@example.com", "https://a:b@example.com", "https://example.com?t=1", "example.com"];
        for refused in [&plain[..], &odd, &["localhost:80", "ftp://127.0.0.1", ""]].concat() {
            assert!(!is_taken(refused), "{refused}");
        }
    }
}
