//! Each rule at its edges: what it reports, and the near misses that it leaves alone.

use agent_processes::check::{FileKind, check};

use crate::support::{codes, document, phase_line, valid};

pub const CLEAN: &[&str] = &[];

pub fn invoice() -> String {
    valid("pay-an-invoice.process.txt")
}

/// Replaces `old` in `text` with each of the cases in turn.
#[track_caller]
fn assert_edits(text: &str, kind: FileKind, old: &str, cases: &[(&str, &[&str])]) {
    assert!(text.contains(old), "{old}");
    for &(new, expected) in cases {
        let edited = text.replacen(old, new, 1);
        let checked = check(&edited, kind);
        let found: Vec<_> = checked.diagnostics().iter().map(|found| found.rule.code()).collect();
        assert_eq!(found, expected, "{new}\n{:#?}", checked.diagnostics());
    }
}

/// Puts each of the cases, as whole lines, above the line of the invoice that starts with `next`.
#[track_caller]
fn assert_lines_above(next: &str, cases: &[(&str, &[&str])]) {
    assert!(invoice().contains(&format!("\n{next}")), "{next}");
    for &(lines, expected) in cases {
        let text = invoice().replacen(&format!("\n{next}"), &format!("\n{lines}\n{next}"), 1);
        assert_eq!(codes(&text), expected, "{lines}");
    }
}

#[test]
fn from_names_a_reference_or_another_organizations_document() {
    assert_lines_above(
        "owner:",
        &[
            ("from: ref/fin/pay v12", CLEAN),
            ("from: ref/fin/pay\n      v1", CLEAN),
            ("from: acme.example finance/pay v3", CLEAN),
            ("from: Acme Trading finance/pay v3", CLEAN),
            ("from: finance/pay v3", &["bad-from"]),
            ("from: ref/pay v1", &["bad-from"]),
            ("from: ref/fin/Pay v1", &["bad-from"]),
            ("from: the old handbook v2", &["bad-from"]),
            ("from: v1", &["bad-from"]),
            ("from: <the source>", &["open-blank"]),
        ],
    );
}

#[test]
fn an_agreement_has_an_identifier_a_version_and_a_digest() {
    let hex = "0123456789abcdef".repeat(4);
    let line = |value: String| format!("confidential-under: {value}");
    assert_lines_above(
        "trigger:",
        &[
            (&line(format!("nda_1 v2 sha256:{hex}")), CLEAN),
            (&line(format!("nda_1 2 sha256:{hex}")), &["bad-agreement"]),
            (&line(format!("nda_1 v2 sha256:{}", hex.to_uppercase())), &["bad-agreement"]),
            (&line(format!("nda_1 v2 sha256:{}", &hex[1..])), &["bad-agreement"]),
            (&line(format!("nda_1 v2 {hex}")), &["bad-agreement"]),
            (&line(format!("nda_1 v2 sha256:{hex} signed")), &["bad-agreement"]),
            (&line("nda_1 v2".to_owned()), &["bad-agreement"]),
            (&line("<your agreement>".to_owned()), &["open-blank"]),
        ],
    );
}

#[test]
fn a_bound_that_is_agreed_in_a_phase_names_one() {
    assert_lines_above(
        "phases:",
        &[
            ("bounded-by: the date agreed in match-order", CLEAN),
            ("bounded-by: the audit in mid-june", CLEAN),
            ("bounded-by: the date agreed in writing", CLEAN),
            ("bounded-by: the date agreed in sign-terms", &["unnamed-moment"]),
        ],
    );
}

#[test]
fn a_watch_names_an_event_or_a_clock() {
    assert_lines_above(
        "concurrency:",
        &[
            ("  watch: every=first Monday", CLEAN),
            ("  watch: every=0 days", &["bad-time"]),
            ("  watch: every=3 dyas", &["bad-time"]),
            ("  watch: change=paid record=bill\n    system=the ledger", CLEAN),
            ("  watch: record = bill, system = the ledger, change = paid", CLEAN),
            ("  watch: record=bill system=https://x.example/?a=b change=status=closed and total >= 5", CLEAN),
            ("  watch: record=bill system=ledger change=paid every=week", &["bad-watch"]),
            ("  watch: record=bill sytem=ledger change=paid", &["bad-watch"]),
            ("  watch: record=bill system= change=paid", &["bad-watch"]),
            ("  watch: record=bill record=order system=ledger change=paid", &["bad-watch"]),
            ("  watch: the ledger", &["key-in-sentence", "bad-watch"]),
            ("  watch: every=day\n  or watch: every=week\n  or watch: every=month", CLEAN),
            ("  watch: every=day and\n  watch: every=week", CLEAN),
            ("  watch: every=day\n  carries: bill - the bill, required\n  and watch: every=week", CLEAN),
            ("  watch: every=day\n  or watch: every=week\n  watch: every=month", &["unjoined-watch"]),
        ],
    );
}

#[test]
fn only_a_title_is_a_capitalised_name() {
    let cases: &[(_, &[_])] = &[
        ("VAT return", CLEAN),
        ("Q3 close", CLEAN),
        ("pay Northwind", CLEAN),
        ("Pay", &["capitalised-name"]),
        ("Écrire une facture", &["capitalised-name"]),
    ];
    assert_edits(&invoice(), FileKind::Document, "pay an invoice", cases);
    let titled = invoice().replace("pay an invoice", "Pay The VAT");
    assert_eq!(check(&titled, FileKind::Document).diagnostics()[0].suggestion.as_deref(), Some("pay the VAT"));
}

#[test]
fn whatever_cites_a_process_gives_its_id() {
    let cases: &[(_, &[_])] = &[
        ("runs process finance/match v2: the match", CLEAN),
        ("runs process referrals/match v2: the match", CLEAN),
        ("runs process match v2: the match", &["bad-id"]),
        ("runs process a/b/c v2: the match", &["bad-id"]),
        ("runs process ref/fin/match v2: the match", &["runs-reference"]),
        ("runs process finance/match v2:", &["missing-words"]),
    ];
    assert_edits(&invoice(), FileKind::Document, "harness: the invoice matched to its order", cases);
    for (line, expected) in [
        ("feeds: finance/close, when the month ends", CLEAN),
        ("fed by: none", CLEAN),
        ("fed by: the third-party warehouse", CLEAN),
        ("fed by:\n  buying/order\n  goods-inward", &["cited-by-name"]),
    ] {
        assert_eq!(codes(&format!("{}{line}\n", invoice())), expected, "{line}");
    }
    assert_edits(
        &valid("reworded-once.test.txt"),
        FileKind::Test,
        "quality/recall-a-batch",
        &[("recall", &["bad-id"])],
    );
}

#[test]
fn the_older_form_is_reported_once_and_only_in_a_new_version() {
    let text = invoice().replace("harness:", "runs matching:").replace("human:", "runs paying:");
    let cases: &[(_, &[_])] = &[("2026-10-31", CLEAN), ("2026-11-01", &["older-form"])];
    assert_edits(&text, FileKind::Document, "2026-03-02", cases);
}

#[test]
fn each_grant_has_one_access_word() {
    let cases: &[(_, &[_])] = &[
        ("(read; write)", CLEAN),
        ("(write, cap: 5 a day)", CLEAN),
        ("(write: notes, read receipts)", CLEAN),
        ("(revoke, from: trigger, until: release)", CLEAN),
        ("(write; cap: 5 a day)", CLEAN),
        ("(read; delete: drafts)", &["missing-access"]),
        ("(read/write)", &["joined-access"]),
        ("(read; write and trigger)", &["joined-access"]),
    ];
    assert_edits(&invoice(), FileKind::Document, "(write)", cases);
}

#[test]
fn sections_keep_the_order_that_the_standard_gives() {
    assert_lines_above("bindings:", &[("policy:\n  be quick", &["section-order"]), ("feeds: a/b", CLEAN)]);
    assert_lines_above("bindings:", &[("records:\n  paid - each payment", &["section-order"])]);
    assert_lines_above("measures:", &[("records:\n  paid - each payment\npolicy:\n  be quick", CLEAN)]);
    let body = phase_line("a", "trigger") + &phase_line("b", "a");
    for rest in ["deviations:\n  b -> a: again", "policy:\n  be quick", "records:\n  paid - each payment"] {
        assert_eq!(codes(&document(&format!("{body}{rest}"))), CLEAN, "{rest}");
    }
}

#[test]
fn measures_and_records_say_something() {
    assert_lines_above(
        "  quality gate:",
        &[
            ("  volume: 9 a day\n  Cycle time: a day", CLEAN),
            ("  time to pay: a day", CLEAN),
            ("  overtime: none", &["missing-cycle-time"]),
        ],
    );
    let empty = invoice().replace(" nothing is paid without an order", "");
    assert_eq!(codes(&empty), ["missing-quality-gate"]);
    assert_lines_above(
        "measures:",
        &[
            ("records:\n  every payment, with its date", CLEAN),
            ("records:\n  the list of payments - kept for a year", CLEAN),
            ("records:\n  Paid_List - each payment", &["bad-key"]),
            ("records:\n  paid -", &["missing-words"]),
        ],
    );
}

#[test]
fn each_version_has_its_amendment() {
    for (version, entries, expected) in [
        ("v1", "none", CLEAN),
        ("v3", "\n  v3 - this\n  v2 - that\n  v1 - the first", CLEAN),
        ("v4", "\n  v2, v3 and v4: these", CLEAN),
        ("v3", "none", &["missing-amendment"]),
        ("v4000000000", "\n  v2 - this", &["missing-amendment"]),
        ("v2", "\n  v2 - this\n  v3 - that", &["bad-amendment"]),
        ("v2", "\n  2 - this", &["bad-amendment"]),
    ] {
        let text = invoice().replacen("v1", version, 1) + &format!("amendments: {entries}\n");
        assert_eq!(codes(&text), expected, "{version} {entries}");
    }
}

#[test]
fn a_reference_process_leaves_its_particulars_blank() {
    let page = valid("lend-a-laptop.md");
    let edit = |old, cases: &[(&str, &[&str])]| assert_edits(&page, FileKind::Page, old, cases);
    let (filled, number): (&[_], &[_]) = (&["filled-reference"], &["chosen-number"]);
    edit(
        "<team>/lend-a-laptop   v1",
        &[
            ("ref/it/lend-a-laptop v1", CLEAN),
            ("ref/it/lend-a-laptop v0", &["bad-from"]),
            ("ref/it/lend-a-phone v1", &["bad-from"]),
            ("it/lend-a-laptop v1", filled),
        ],
    );
    edit("from: ref/it/", &[("from: acme.example it/", &["bad-from"])]);
    edit(
        "phases:",
        &[
            ("example: https://x.example/run-4\nphases:", filled),
            ("confidential-under: <your agreement>\nphases:", CLEAN),
            (&format!("confidential-under: nda_1 v1 sha256:{}\nphases:", "a".repeat(64)), filled),
        ],
    );
    edit("<who holds each role>", &[("stock-keeper: <an agent>", CLEAN), ("the help desk", filled)]);
    edit(
        "by: <days>",
        &[
            ("by: the start date", CLEAN),
            ("by: hand-out", CLEAN),
            ("by: <n> days before the start date", CLEAN),
            ("by: two days before the start date", number),
            ("not-before: 2027-03-01", number),
            ("every: week", number),
            ("under: eng_7", filled),
        ],
    );
    edit("<n> days", &[("3 days", number)]);
    edit(
        "concurrency:",
        &[("  watch: every=<period>\nconcurrency:", CLEAN), ("  watch: every=day\nconcurrency:", number)],
    );
    edit("(write)", &[("(write, cap: <n>/day)", CLEAN), ("(write, cap: $500/day)", number)]);
    edit(
        "measures:",
        &[("measures:\n  cycle time: <target> from day 1", CLEAN), ("measures:\n  cycle time: 2 days", number)],
    );

    let published = page.replace("<team>/", "ref/it/");
    assert_edits(&published, FileKind::Page, "owner: <who>", &[("owner: dana", filled)]);
    assert_edits(&published, FileKind::Page, "<date>", &[("2026-01-05", filled)]);
}

fn page_with_table() -> String {
    let process = invoice()
        .replace("harness:", "runs process finance/match v1:")
        .replace("the finance team", "clerk: matcher\n          head of treasury: Ines")
        .replace(
            "handoffs:",
            "run-scoped:\n  status - human: a note   owner: clerk   from: trigger   until: run close\nhandoffs:",
        );
    format!(
        "The [clerk](clerk.md) starts.\n\n| Term | Meaning |\n|---|---|\n| order | what we asked for |\n\n\
         | # | **Activity** | What happens | Roles |\n|---|---|---|---|\n\
         | 1 | Match Order | runs `finance/match` | clerk |\n\
         | 2 | Pay | money leaves | clerk · *Head of Treasury* (person) |\n\n```\n{process}```\n"
    )
}

#[test]
fn the_activity_table_matches_the_phases_and_the_roster() {
    let page = page_with_table();
    let edit = |old, cases: &[(&str, &[&str])]| assert_edits(&page, FileKind::Page, old, cases);
    let mismatch: &[_] = &["activity-mismatch"];
    edit(
        "| 2 |",
        &[
            ("| 2 |", CLEAN),
            ("\n## Then\n\n| # | Activity | What happens | Roles |\n|---|---|---|---|\n| 2 |", CLEAN),
            ("| 2 | Status | a note | clerk |\n| 3 |", mismatch),
            ("| 2 | Wait |\n| 3 |", mismatch),
        ],
    );
    edit("Match Order", &[("Compare them", CLEAN), ("Release", mismatch)]);
    edit("runs `finance/match`", &[("they are matched", mismatch)]);
    edit("clerk · ", &[("clerk<br>", CLEAN), ("<your approver>, ", CLEAN), ("auditor (person), ", &["unlisted-role"])]);
    edit("[clerk](clerk.md)", &[("clerk", &["unmarked-role"])]);
    for ending in ["\r\n", "\r"] {
        let saved = page.replace('\n', ending);
        assert_edits(&saved, FileKind::Page, "Match Order", &[("Match Order", CLEAN), ("Release", mismatch)]);
    }
}
