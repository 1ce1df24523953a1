//! What the runner would run before a change, against what it would run after.

use std::fs;

use super::{PAY, edited, git, ungated, verdict};
use crate::support::{aproc, folder_of};

type Files<'a> = &'a [(&'a str, &'a str)];

const LIVE: (&str, &str) = ("p/pay.process.txt", PAY);
const WORKSPACE: (&str, &str) = ("aproc.toml", "");
const EXCLUDING: (&str, &str) = ("aproc.toml", "[check]\nexclude = ['drafts/']\n");
const DRAFT: &str = "drafts/pay.process.txt";

fn against_commit(old: Files<'_>, new: Files<'_>, paths: &[&str]) -> String {
    let folder = folder_of(old);
    for args in [&["init", "-q"][..], &["add", "-Af"], &["commit", "-q", "-m", "the base"]] {
        git(folder.path(), args);
    }
    let changed = folder_of(new);
    fs::rename(folder.path().join(".git"), changed.path().join(".git")).unwrap();
    verdict(&aproc(changed.path(), &[&["diff", "--json", "--base", "HEAD"], paths].concat()))
}

/// The verdict, which must be the same for two folders as against a commit.
fn change(old: Files<'_>, new: Files<'_>) -> String {
    let (before, after) = (folder_of(old), folder_of(new));
    let of_folders = verdict(&aproc(after.path(), &["diff", "--json", before.path().to_str().unwrap(), "."]));
    assert_eq!(against_commit(old, new, &[]), of_folders);
    of_folders
}

#[test]
fn a_draft_is_compared_when_the_runner_first_finds_it() {
    let (lost, ignoring) = (ungated(), (".ignore", "drafts/\n"));
    let promoted = (LIVE.0, &*lost);
    for (filter, draft) in [(ignoring, DRAFT), (WORKSPACE, ".drafts/pay.process.txt")] {
        let drafted = [filter, LIVE, (draft, &lost)];
        assert_eq!(change(&[filter, LIVE], &drafted), "0 ");
        assert_eq!(change(&drafted, &[filter, promoted]), "1 lost-gate");
        assert_eq!(change(&drafted, &[filter, LIVE]), "0 ");
    }
    assert_eq!(change(&[ignoring, LIVE, (DRAFT, &lost)], &[LIVE, (DRAFT, &lost)]), "1 lost-gate");
    assert_eq!(change(&[WORKSPACE, LIVE], &[EXCLUDING, LIVE, (DRAFT, &lost)]), "1 lost-gate");
    let by_git = [(".gitignore", "drafts/\n"), LIVE, (DRAFT, &lost)];
    assert_eq!(against_commit(&by_git, &by_git, &[]), "0 ");
    assert_eq!(against_commit(&by_git, &by_git[1..], &[]), "1 lost-gate");
}

#[test]
fn what_is_outside_the_paths_is_not_trusted() {
    let lost = ungated();
    let drafted = [WORKSPACE, LIVE, (DRAFT, &lost)];
    assert_eq!(against_commit(&drafted[..2], &drafted, &["p"]), "1 lost-gate");
    assert_eq!(against_commit(&drafted, &[WORKSPACE, (LIVE.0, &lost)], &["p"]), "1 lost-gate");
}

#[test]
fn a_hidden_workspace_is_compared() {
    let (settings, path) = ((".ops/aproc.toml", ""), ".ops/pay.process.txt");
    assert_eq!(against_commit(&[settings, (path, PAY)], &[settings, (path, &ungated())], &[]), "1 lost-gate");
}

#[test]
fn harmless_work_on_an_excluded_draft_passes() {
    let (broken, v2) = (edited(&[("never", "nevr"), ("finance/pay", "finance/new")]), edited(&[("   v1", "   v2")]));
    let reworded = v2.replace("by: 2 days", "by: 3 days");
    for (was, now, expected) in [(&*broken, "unfinished", "0 "), (&broken, "\0", "0 "), (&v2, &reworded, "0 changed")] {
        assert_eq!(change(&[EXCLUDING, LIVE, (DRAFT, was)], &[EXCLUDING, LIVE, (DRAFT, now)]), expected);
    }
    assert_eq!(change(&[EXCLUDING, LIVE, (DRAFT, &broken)], &[EXCLUDING, LIVE]), "0 ");
    assert_eq!(change(&[WORKSPACE, (DRAFT, PAY)], &[EXCLUDING, (DRAFT, &broken)]), "1 removed-process");
}

#[test]
fn an_older_version_that_comes_back_into_effect_is_compared() {
    let version = |number: &str, year: &str| edited(&[("   v1", &format!("   {number}")), ("2026", year)]);
    let (lost, v2, latest) = (ungated().replace("   v2", "   v1"), version("v2", "2020"), "latest.process.txt");
    let first = ("first.process.txt", &*lost.replace("2026", "2019"));
    let old = [WORKSPACE, first, (latest, &v2)];
    let postdated = [WORKSPACE, first, (latest, &version("v3", "2999"))];
    assert_eq!(change(&old, &postdated), "1 lost-gate changed");
    assert_eq!(against_commit(&old, &postdated, &[latest]), "1 lost-gate changed");
    assert_eq!(change(&old, &[WORKSPACE, first, (latest, &v2), (".ignore", "latest*")]), "1 lost-gate");
    assert_eq!(change(&old, &[WORKSPACE, first, (latest, &v2), (DRAFT, &version("v3", "2999"))]), "0 changed");
    let delayed = [first, (latest, &version("v3", "2999"))];
    assert_eq!(change(&[first, (latest, &version("v2", "2998"))], &delayed), "1 lost-gate changed");
}

#[test]
fn an_id_that_is_edited_in_place_is_removed() {
    assert_eq!(change(&[LIVE], &[(LIVE.0, &edited(&[("finance/pay", "finance/other")]))]), "1 removed-process");
}

#[test]
fn an_outer_roster_holds_the_gates_of_inner_processes() {
    let running = |id: &str, inner: &str, roster: &str| {
        let form = format!("runs process {inner} v1: the money");
        let roster = format!("roster: {roster}");
        edited(&[
            ("finance/pay", id),
            ("system: the money", &form),
            ("treasurer", "chief"),
            ("roster: chief: tess", &roster),
        ])
    };
    let middle = ("middle.process.txt", &*running("finance/middle", "finance/pay", "chief: tess"));
    for (was, now, expected) in [
        ("treasurer: tess", "treasurer: carl", "1 changed-owner"),
        ("payer: bot", "payer: bot, treasurer: carl", "1 changed-owner"),
        ("payer: bot", "payer: other", "0 rebound"),
    ] {
        let [was, now] = [was, now].map(|roster| running("finance/outer", "finance/middle", roster));
        let [old, new] = [&was, &now].map(|outer| [LIVE, middle, ("outer.process.txt", outer)]);
        assert_eq!(change(&old, &new), expected, "{now}");
        assert_eq!(against_commit(&old, &new, &["outer.process.txt"]), expected, "{now}");
    }
}

#[test]
fn the_workspace_cannot_hand_a_gate_to_another_unnoticed() {
    let unpaired = edited(&[("treasurer: tess, ", "")]);
    let roster = |pairs: &str| format!("[people.tess]\n[people.carl]\n[roster]\n{pairs}");
    let (all, any) = ("treasurer = { all = ['tess', 'carl'] }", "treasurer = { any = ['tess', 'carl'] }");
    for (document, was, now, expected) in [
        (&*unpaired, roster("treasurer = 'tess'"), roster("treasurer = 'carl'"), "1 changed-owner"),
        (&unpaired, roster(all), roster(any), "1 changed-owner"),
        (&unpaired, roster(all), roster("Treasurer = { all = ['carl', 'Tess'] }"), "0 "),
        (&unpaired, roster("payer = 'tess'"), roster("payer = 'carl'"), "0 "),
        (PAY, roster("treasurer = 'tess'"), roster("treasurer = 'carl'"), "0 "),
        (PAY, roster(""), roster("tess = 'carl'"), "1 changed-owner"),
        (PAY, roster(""), "[agents.tess]\ncommand = ['true']".into(), "1 changed-owner"),
        (PAY, String::new(), roster(""), "0 "),
    ] {
        let [old, new] = [&was, &now].map(|settings| [("aproc.toml", &**settings), (LIVE.0, document)]);
        assert_eq!(change(&old, &new), expected, "{now}");
    }
    assert_eq!(against_commit(&[("aproc.toml", "[broken"), LIVE], &[WORKSPACE, LIVE], &[]), "0 ");
}
