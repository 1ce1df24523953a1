//! Definition, references, rename and hover.

use std::path::Path;

use serde_json::{Value, json};

use super::editor::{Editor, position};
use super::{ORDER, VET, case, shop};
use crate::support::found_in;

const FILES: [&str; 3] = ["order.process.txt", "vet.process.txt", "suite/redone.test.txt"];

fn texts(folder: &Path) -> [String; 3] {
    FILES.map(|name| std::fs::read_to_string(folder.join(name)).unwrap())
}

/// `at` is some text of a file, with `|` at the cursor.
fn ask(folder: &Path, method: &str, at: &str, mut params: Value) -> Result<Value, String> {
    let mut editor = Editor::start(folder);
    let found =
        FILES.iter().zip(texts(folder)).find_map(|(name, text)| Some((name, text.find(&at.replace('|', ""))?, text)));
    let (name, start, text) = found.unwrap_or_else(|| panic!("no file has {at}"));
    editor.open(name, &text);
    params["position"] = position(&text, start + at.find('|').unwrap());
    editor.ask_of(method, name, params)
}

/// Renames, and saves the files.
fn rename(folder: &Path, at: &str, new: &str) -> Result<[String; 3], String> {
    let edit = ask(folder, "rename", at, json!({ "newName": new }))?;
    for (uri, edits) in edit["changes"].as_object().unwrap() {
        let path = folder.join(FILES.iter().find(|name| uri.ends_with(*name)).unwrap());
        let mut text = std::fs::read_to_string(&path).unwrap();
        for edit in edits.as_array().unwrap().iter().rev() {
            let offset = |end: &str| {
                text.char_indices().map(|(at, _)| at).find(|&at| position(&text, at) == edit["range"][end]).unwrap()
            };
            text.replace_range(offset("start")..offset("end"), edit["newText"].as_str().unwrap());
        }
        std::fs::write(path, text).unwrap();
    }
    assert_eq!(found_in(folder, &[]), [""; 0], "{at}");
    Ok(texts(folder))
}

fn without_digest(case: &str) -> Vec<&str> {
    case.lines().filter(|line| !line.contains("digest:")).collect()
}

#[test]
fn a_rename_reaches_every_place_and_the_cases_stay_pinned() {
    for (at, old, new) in [
        ("from: draft-|order", "draft-order", "write-up"),
        ("stand-in: |draft-order", "draft-order", "d"),
        ("carried: wish-list|", "wish-list", "wants"),
        ("[re|do] too", "[redo]", "[again]"),
        ("process shop/|vet", "shop/vet-a-seller", "audit/vet"),
        ("for: |shop", "shop/place-an-order", "shop/order"),
        ("owner: |clerk", "clerk", "junior buyer"),
    ] {
        let [order, vet, redone] = rename(shop().path(), at, new.trim_matches(['[', ']'])).unwrap();
        assert_eq!([order, vet], [ORDER, VET].map(|text| text.replace(old, new)), "{at}");
        assert_eq!(without_digest(&redone), without_digest(&case().replace(old, new)), "{at}");
    }
}

#[test]
fn a_rename_leaves_plain_words_and_another_process_s_phase_of_that_name() {
    let [order, vet, redone] = rename(shop().path(), "answer: vet/s|ign", "accept").unwrap();
    assert_eq!(
        [order, vet, redone],
        [ORDER.into(), VET.replace("sign", "accept"), case().replace("vet/sign", "vet/accept")]
    );
    let [order, vet, redone] = rename(shop().path(), "[d|raft]", "paper").unwrap();
    assert_eq!([order, vet], [ORDER.replace("[draft]", "[paper]"), VET.into()]);
    assert_eq!(without_digest(&redone), without_digest(&case()));
}

#[test]
fn a_rename_that_would_change_the_process_is_refused() {
    for (new, why) in [
        ("sign", "is taken"),
        ("chase", "is taken"),
        ("Draft Order", "lower-case"),
        ("a   after: b", "lower-case"),
        ("price", "has a meaning in order.process.txt already"),
        ("trigger", "a new fault"),
    ] {
        let refusal = rename(shop().path(), "  draft-|order - ", new).unwrap_err();
        assert!(refusal.contains(why), "{new}: {refusal}");
    }
    assert!(rename(shop().path(), "owner: |clerk", "mailer").unwrap_err().contains("is taken"));
    assert!(rename(shop().path(), "owner: |clerk", "whoever starts the run").is_err());
}

#[test]
fn a_definition_is_found_across_files() {
    let folder = shop();
    for (at, file, line) in [
        ("after: draft-order + v|et", "order.process.txt", 9),
        ("answer: vet/|sign", "vet.process.txt", 6),
        ("answer: |sign", "order.process.txt", 11),
        ("[|redo] too", "order.process.txt", 22),
        ("process shop/v|et", "vet.process.txt", 0),
        ("owner: cl|erk", "order.process.txt", 24),
        ("    wish|-list: text", "order.process.txt", 3),
    ] {
        let found = &ask(folder.path(), "definition", at, json!({})).unwrap()[0];
        assert!(
            found["uri"].as_str().unwrap().ends_with(file) && found["range"]["start"]["line"] == line,
            "{at}: {found}"
        );
    }
    assert_eq!(ask(folder.path(), "definition", "a dr|aft", json!({})), Ok(Value::Null));
    let references = ask(
        folder.path(),
        "references",
        "  s|ign - human: the seller",
        json!({ "context": { "includeDeclaration": false } }),
    );
    assert_eq!(references.unwrap().as_array().unwrap().len(), 3);
}

#[test]
fn hover_gives_a_level_s_meaning_and_a_phase_s_neighbours() {
    let folder = shop();
    let hover =
        |at| ask(folder.path(), "hover", at, json!({})).unwrap()["contents"]["value"].as_str().unwrap().to_owned();
    assert!(hover("automation: ne|ver").starts_with("never: "));
    let sign = hover("answer: si|gn");
    for part in [
        "Owner: head buyer (person)",
        "Level never",
        "Waits for: draft-order, vet",
        "Followed by: send",
        "May send work to: draft-order",
    ] {
        assert!(sign.contains(part), "{sign}");
    }
    assert_eq!(hover("[re|do] too"), "sign → draft-order: the price is wrong");
    assert_eq!(hover("owner: cl|erk"), "Held by: order-bot\n\nHolds: draft-order, vet, chase");
    assert!(hover("process sh|op/").contains("Goal: the seller vetted") && hover("li|mit:").contains("most times"));
}

#[test]
fn a_role_is_renamed_in_a_roster_of_prose_and_as_a_destination_and_in_no_longer_name() {
    let vet = |role: &str, written: &str| {
        let phase = "  file - human: filed   owner: auditor in chief   after: sign   automation: manual\nhandoffs:";
        VET.replace("owner: auditor", &format!("owner: {role}"))
            .replace("handoffs:", phase)
            .replace("the buyers", &format!("the {role}"))
            .replace("the audit team", &format!("auditor in chief and {written}, who once was a tax auditor"))
    };
    let folder = shop();
    std::fs::write(folder.path().join(FILES[1]), vet("auditor", "Auditor")).unwrap();
    assert_eq!(rename(folder.path(), "sign -> the aud|itor", "judge").unwrap()[1], vet("judge", "judge"));
}

#[test]
fn a_rename_reaches_the_cases_of_a_document_outside_the_editor_s_folder_and_their_prose() {
    let (folder, elsewhere) = (shop(), shop());
    let prose = case().lines().take(3).chain(["expect: draft-order is asked once"]).collect::<Vec<_>>().join("\n");
    std::fs::write(folder.path().join(FILES[2]), prose).unwrap();
    let (mut editor, path) = (Editor::start(elsewhere.path()), folder.path().join(FILES[0]));
    editor.open(path.to_str().unwrap(), ORDER);
    let params = json!({ "position": position(ORDER, ORDER.find("draft-order").unwrap()), "newName": "draw-up" });
    let edit = editor.ask_of("rename", path.to_str().unwrap(), params).unwrap();
    assert_eq!(edit["changes"].as_object().unwrap().len(), 2);
    let in_case = &edit["changes"][editor.uri(folder.path().join(FILES[2]).to_str().unwrap())];
    assert_eq!((&in_case[1]["newText"], &in_case[1]["range"]["start"]["line"]), (&json!("draw-up"), &json!(3)));

    let options = json!({ "options": { "tabSize": 2, "insertSpaces": true } });
    assert!(editor.ask_of("formatting", path.to_str().unwrap(), options).unwrap()[0].is_object());
    assert!(editor.messages[0].contains("pins 1 test case"));
}
