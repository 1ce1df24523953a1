//! `aproc admin`, on the workspace and through the server.

use serde_json::{Value, json};

use super::client::Desk;
use super::server::{Api, Server, admin, http};
use crate::site::{Site, agent, phase};
use crate::support::Output;

fn site() -> Site {
    let script = format!("'{}' admin token dana 2>&1; echo exit $?", env!("CARGO_BIN_EXE_aproc"));
    Site::new(&phase("work", "bot", "autonomous", "trigger"), &agent("bot", &script, ""))
}

#[test]
fn rights_and_credentials_take_effect_at_once_from_either_side() {
    for is_remote in [false, true] {
        let site = site();
        admin(&site, &["role", "dana", "admin"]);
        let token = admin(&site, &["token", "dana"]);
        let server = Server::start(&site);
        let dana = Desk::new(&server.url, &token);
        let told = |code, args: &[&str]| -> Output {
            let args = [&["admin"], args].concat();
            let output = if is_remote { dana.expect(code, &args) } else { site.aproc(&args) };
            assert_eq!(output.code, code, "{args:?}: {}", output.stderr);
            output
        };
        let issued = told(0, &["token", "Eve", "--label", "laptop", "--days", "2", "--json"]).json();
        let eve = Api { url: server.url.clone(), token: issued["secret"].as_str().unwrap().into(), http: http() };
        let start = |status| eve.post(status, "/v1/runs", json!({ "process": "team/sample" }));
        start(403);
        let allowed = told(0, &["allow", "eve", "team/*", "other/one", "--account", "sales"]).stdout;
        assert_eq!(allowed, "eve: member; may start other/one, team/*; may charge sales\n");
        start(201);
        assert!(told(1, &["disallow", "eve", "team/sample"]).stderr.contains("still has `team/*`"));
        told(0, &["disallow", "eve", "team/*"]);
        start(403);
        assert_eq!(
            told(0, &["role", "eve", "auditor"]).stdout,
            "eve: auditor; may start other/one; may charge sales\n"
        );

        let link = told(0, &["invite", "ivan", "--role", "admin"]).stdout;
        assert!(link.starts_with(&format!("{}/sign-in/aproc_", server.url)) && link.lines().count() == 1);
        let people = told(0, &["people"]).stdout;
        assert!(
            people.contains("\n  token 2 (laptop), from ") && people.contains("ivan: admin\n  invitation 3"),
            "{people}"
        );
        told(0, &["revoke", issued["id"].as_str().unwrap()]);
        eve.get(401, "/v1/me");
        assert_eq!(told(0, &["revoke", "--all", "ivan", "--json"]).json(), json!({ "revoked": 1 }));

        assert!(told(2, &["token", "nobody"]).stderr.contains("nobody is named"));
        assert!(told(2, &["role", "bot", "admin"]).stderr.contains("only a person is an admin"));
        assert!(told(2, &["allow", "eve", "p.process.txt"]).stderr.contains("is not a process's id"));
        assert!(!told(2, &["revoke", &eve.token]).stderr.contains(&eve.token));
        let log = told(0, &["log", "--limit", "2", "--json"]).json();
        let events: Vec<_> = log["entries"].as_array().unwrap().iter().map(|entry| &entry["name"]).collect();
        assert_eq!((events, &log["more"]), (vec![&json!("ivan"), &json!("eve")], &Value::Bool(true)));
        let log = told(0, &["log"]).stdout;
        assert!(log.contains("issued token 2 to eve") && !log.contains("aproc_") && !people.contains("aproc_"));
    }
}

#[test]
fn neither_a_member_nor_a_holder_is_an_admin() {
    let site = site();
    let result = &site.run(0)["result"][0]["words"];
    assert!(result.as_str().unwrap().ends_with("a holder is no admin\nexit 1"), "{result}");
    let server = Server::start(&site);
    let eve = Desk::of(&server.api(&site, "eve"));
    for args in [&["people"][..], &["log"], &["token", "dana"], &["role", "eve", "admin"], &["revoke", "1"]] {
        assert!(eve.expect(1, &[&["admin"], args].concat()).stderr.contains("only an admin"));
    }
}
