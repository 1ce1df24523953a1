//! The pages, with scripts off. `tests/interop/test_pages.py` uses them in a real browser.

mod asks;
mod browser;
mod forms;

use browser::{Browser, load};

use super::server::{Api, Server, admin};
use crate::site::{Site, agent, phase};

/// Delivers words and two files. All but `same.txt` tell which try it is.
const WRITER: &str = r#"echo x >> tries; n=$(wc -l < tries | tr -d ' ')
echo "the total is $n euros" | tee "$APROC_JOB/out/draft.txt"; echo same > "$APROC_JOB/out/same.txt""#;

/// `dana` owns run 1, which `ivan` started, and ask 1.1 waits for `eve`.
struct Scene {
    site: Site,
    server: Server,
    owner: Api,
}

impl Scene {
    fn new() -> Self {
        let body = phase("write", "writer", "autonomous", "trigger")
            + &phase("sign-off", "eve", "never", "write")
            + "handoffs:\n  write -> sign-off: the draft\n\
               deviations:\n  sign-off -> write [changes]: it is wrong\n  sign-off -> write [urgent]: it is late\n";
        let scene = Self::of(&body, &agent("writer", WRITER, "[people.mallory]"));
        scene.server.starter(&scene.site, "ivan").start();
        scene
    }

    fn of(body: &str, config: &str) -> Self {
        Self::serving(Site::new(body, config), &[])
    }

    fn serving(site: Site, args: &[&str]) -> Self {
        let server = Server::with(&site, args);
        Self { owner: server.api(&site, "dana"), site, server }
    }

    fn browser(&self, name: &str) -> Browser {
        Browser::of(&self.server, &self.site, name)
    }

    /// The record of run 1, once that is at rest.
    fn record(&self) -> serde_json::Value {
        self.owner.get(200, "/v1/runs/1?wait=60");
        self.owner.get(200, "/v1/runs/1/record")
    }
}

#[test]
fn every_page_needs_a_session_and_the_api_heeds_no_cookie() {
    let scene = Scene::new();
    let (stranger, eve) = (Browser::stranger(&scene.server), scene.browser("eve"));
    let piece = eve.get(200, "/asks/1.1").pieces()[0].to_owned();
    let paths = "/ /asks/1.1 /runs /runs/1 /runs/1/graph /runs/1/record /runs/1/account /runs/1/export /live /library \
                 /library/team/sample /graph/team/sample /start/team/sample /people /people/eve /access-log /nowhere";
    for path in paths.split(' ').chain([&*piece]) {
        stranger.get(401, path).says("Sign in").says(&format!("name=\"next\" value=\"{path}\""));
        load(401, stranger.getting(path).bearer_auth(&scene.owner.token));
    }
    load(401, stranger.posting("/asks/1.1").form(&[("say", "yes")])).says("nothing was sent");
    eve.get(401, "/v1/asks");
    eve.get(404, "/nowhere").says("There is nothing here for you");
    let inbox = eve.get(200, "/");
    let policy = inbox.header("content-security-policy");
    assert!(
        policy.contains("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("unsafe")
    );
    assert_eq!(inbox.header("cache-control"), "no-store");
}

#[test]
fn a_link_preview_uses_up_no_invitation_and_decides_nothing() {
    let scene = Scene::new();
    let (link, before) = (admin(&scene.site, &["invite", "eve"]), scene.record());
    let (path, mut eve) = (&link[link.find("/sign-in/").unwrap()..], Browser::stranger(&scene.server));
    for _ in 0..3 {
        assert_eq!(eve.get(200, path).says("Sign in as eve").header("set-cookie"), "");
    }
    let cookie = eve.sign_in(&format!(" {link}\n")).header("set-cookie").to_owned();
    assert!(
        cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Lax") && !cookie.contains("Secure"),
        "{cookie}"
    );
    eve.get(200, "/asks/1.1?say=yes");
    eve.get(405, "/sign-out").says("cannot be used that way");
    assert_eq!(eve.get(303, path).header("location"), "/");
    let late = Browser::stranger(&scene.server);
    late.get(401, path).says("ask an admin for a new one");
    load(401, late.posting("/sign-in").form(&[("secret", &link)])).omits(&link[link.len() - 20..]);
    assert_eq!(scene.record(), before);
    assert!(!scene.site.read("server.log").contains(&link[link.len() - 20..]));
}

#[test]
fn signing_in_leads_only_to_a_page_of_this_server() {
    let scene = Scene::serving(Site::with_config("[people.dana]"), &["--public-url", "https://runs.example.com"]);
    let stranger = Browser::stranger(&scene.server);
    let elsewhere = ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com", "/sign-out", ""];
    for (next, expected) in
        elsewhere.map(|next| (next, "/")).into_iter().chain([("/runs?open=true", "/runs?open=true")])
    {
        let page = load(303, stranger.posting("/sign-in").form(&[("secret", &*scene.owner.token), ("next", next)]));
        assert_eq!(page.header("location"), expected);
        let cookie = page.header("set-cookie");
        assert!(
            cookie.starts_with("__Host-") && cookie.contains("; Secure") && cookie.contains("; Path=/"),
            "{cookie}"
        );
    }
}

#[test]
fn a_form_from_another_site_or_session_is_not_taken() {
    let scene = Scene::new();
    admin(&scene.site, &["role", "eve", "admin"]);
    admin(&scene.site, &["allow", "eve", "*"]);
    let (eve, before) = (scene.browser("eve"), scene.record());
    let entered = [("say", "yes"), ("do", "invite"), ("secret", &*scene.owner.token)];
    let (own, other) =
        (eve.get(200, "/asks/1.1").fields(&entered), scene.browser("eve").get(200, "/").fields(&entered));
    let foreign = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
    ];
    for path in ["/asks/1.1", "/runs/1", "/start/team/sample", "/people/dana", "/sign-out", "/sign-in"] {
        for (name, value) in foreign {
            assert_eq!(load(403, eve.posting(path).header(name, value).form(&own)).header("set-cookie"), "");
        }
        if path != "/sign-in" {
            load(403, eve.posting(path).form(&other));
            load(403, eve.posting(path).form(&entered));
        }
    }
    assert_eq!(scene.record(), before);
    scene.owner.get(404, "/v1/runs/2");
    load(303, eve.posting("/asks/1.1").header("origin", &scene.server.url).form(&own));
}

#[test]
fn a_session_ends_when_it_is_revoked_or_signed_out() {
    let scene = Scene::new();
    admin(&scene.site, &["role", "dana", "admin"]);
    let (eve, dana, before) = (scene.browser("eve"), scene.browser("dana"), scene.record());
    let open = eve.get(200, "/asks/1.1");
    dana.fill(303, "/people/eve", &[("do", "revoke-all")]);
    eve.send(401, "/asks/1.1", &open, &[("say", "yes")]);
    eve.get(401, "/");
    assert_eq!(scene.record(), before);
    dana.get(200, "/access-log").says("dana revoked no.");
    dana.send(303, "/sign-out", &dana.get(200, "/"), &[]);
    dana.get(401, "/");
}

#[test]
fn each_person_sees_and_moves_only_what_is_theirs() {
    let scene = Scene::new();
    let (eve, mallory, ivan) = (scene.browser("eve"), scene.browser("mallory"), scene.browser("ivan"));
    let (piece, before) = (eve.get(200, "/asks/1.1").pieces()[0].to_owned(), scene.record());
    assert_eq!(eve.get(200, &piece).html, "the total is 1 euros\n");
    let home = mallory.get(200, "/");
    home.says("Nothing is waiting");
    for path in ["/asks/1.1", "/runs/1", "/runs/1/graph", "/runs/1/record", "/runs/1/export", "/live?run=1", &piece] {
        mallory.get(404, path).omits("euros");
    }
    mallory.send(404, "/asks/1.1", &home, &[("say", "yes")]);
    mallory.send(404, "/runs/1", &home, &[("do", "stop")]);
    mallory.send(403, "/people/mallory", &home, &[("do", "token")]);
    mallory.get(403, "/people");
    mallory.get(403, "/start/team/sample");
    eve.get(200, "/runs/1").says("you see its outline").omits("euros").omits("ivan").omits("Stop the run");
    eve.get(403, "/runs/1/record");
    ivan.get(200, "/asks/1.1").says("only eve can answer").omits("name=\"say\"");
    ivan.fill(403, "/asks/1.1", &[("say", "yes")]);
    admin(&scene.site, &["role", "mallory", "auditor"]);
    mallory.get(200, "/runs/1").says("euros").omits("name=\"do\"");
    mallory.get(200, "/people/eve").omits("name=\"do\"");
    mallory.fill(403, "/runs/1", &[("do", "stop")]);
    assert_eq!(scene.record(), before);
}

#[test]
fn an_oversized_form_is_refused_and_changes_nothing() {
    let scene = Scene::new();
    let (eve, before) = (scene.browser("eve"), scene.record());
    let long = "word ".repeat(220_000);
    eve.fill(422, "/asks/1.1", &[("say", "yes"), ("words", &long)]).says("at most 1 MiB").says(long.trim());
    load(413, eve.posting("/sign-in").form(&[("secret", &long[..20_000])])).says("That is too large");
    eve.upload(413, "/asks/1.1", &[("say", "yes"), ("words", &"w".repeat((8 << 20) + 1))], &[])
        .says("That is too large");
    assert_eq!(scene.record(), before);
}

#[test]
fn an_admin_sets_rights_and_a_secret_is_shown_once() {
    let scene = Scene::new();
    admin(&scene.site, &["role", "dana", "admin"]);
    let (dana, mut newcomer) = (scene.browser("dana"), Browser::stranger(&scene.server));
    let page = dana.get(200, "/people/mallory");
    let invited = dana.send(200, "/people/mallory", &page, &[("do", "invite")]);
    dana.send(409, "/people/mallory", &page, &[("do", "invite")]).omits("aproc_");
    dana.get(200, "/people/mallory").omits("aproc_");
    newcomer.sign_in(invited.html.split(['<', '>']).find(|text| text.contains("/sign-in/")).unwrap());
    newcomer.get(403, "/start/team/sample");
    dana.send(303, "/people/mallory", &page, &[("do", "rights"), ("role", "member"), ("start.team/*", "on")]);
    newcomer.get(200, "/start/team/sample");
    dana.send(409, "/people/mallory", &page, &[("do", "rights"), ("role", "admin")]).says("have changed since");
    newcomer.get(403, "/people");
    dana.fill(400, "/people/mallory", &[("do", "token"), ("label", "nightly"), ("days", "soon")]).says("nightly");
}

#[test]
fn markup_stays_text_on_every_page_and_in_every_file() {
    const MARKUP: &str = "<x-y a='1'></textarea>&amp;";
    // In a document, a pair of angle brackets would be a blank.
    let odd = "1 <2 \"a\" &amp; 3";
    let body = format!(
        "  write - human: {odd}   owner: writer   automation: manual   after: trigger\n{}\
         handoffs:\n  write -> sign-off: {odd}\ndeviations:\n  sign-off -> write: {odd}\npolicy:\n  {odd}\n",
        phase("sign-off", "dana", "never", "write")
    );
    let scene = Scene::of(&body, "[people.'<x-y>']\n[roster]\nwriter = '<x-y>'");
    admin(&scene.site, &["role", "dana", "admin"]);
    let (dana, writer) = (scene.browser("dana"), scene.browser("<x-y>"));
    let script = "<x-y><script>alert(1)</script>";
    let files = [("files", "<x-y>.html", script), ("files", "<x-y>.svg", script), ("files", "a\u{202e}txt.md", script)];
    let mut pages = vec![dana.upload(422, "/start/team/sample", &[("words", MARKUP), ("budget", MARKUP)], &files)];
    dana.upload(303, "/start/team/sample", &[("words", MARKUP)], &files);
    pages.push(writer.get(200, "/asks/1.1"));
    writer.upload(303, "/asks/1.1", &[("say", "done: WORDS"), ("words", MARKUP)], &files);
    dana.fill(303, "/asks/1.2", &[("say", "changes: WORDS"), ("words", MARKUP)]);
    let again = format!("{MARKUP} <x-y> again");
    writer.upload(303, "/asks/1.3", &[("say", "done: WORDS"), ("words", &again)], &[("files", "<x-y>.html", &again)]);
    pages.push(dana.fill(422, "/runs/1", &[("do", "chat"), ("chat", MARKUP)]));
    pages.push(dana.fill(200, "/runs/1", &[("do", "chat"), ("chat", "status")]));
    pages.push(dana.fill(200, "/people/%3Cx-y%3E", &[("do", "token"), ("label", MARKUP)]));
    pages.push(dana.get(404, "/library/<x-y>"));
    let paths = "/ /runs /runs/1 /runs/1/graph /runs/1/record /runs/1/account /asks/1.1 /asks/1.4 /library?find=\"><x-y> \
                 /library/team/sample /people /access-log";
    pages.extend(paths.split(' ').map(|path| dana.get(200, path)));
    for page in &pages {
        page.omits("<x-y").omits("<2").omits("<script>").omits("\u{202e}");
    }
    let ask = dana.get(200, "/asks/1.4");
    ask.says("&#60;x-y a=&#39;1&#39;&#62;&#60;/textarea&#62;&#38;amp;");
    assert!(ask.pieces().len() >= files.len());
    for piece in ask.pieces().into_iter().map(|address| dana.get(200, address)) {
        assert!(["application/octet-stream", "text/plain; charset=utf-8"].contains(&piece.header("content-type")));
        assert!(piece.header("content-security-policy").contains("sandbox"));
        assert_eq!(piece.header("x-content-type-options"), "nosniff");
    }
}
