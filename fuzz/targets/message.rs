#![no_main]

use agent_processes::message::{Verb, parse, remove_credentials};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    remove_credentials(&mut text);
    if parse(&text).is_ok_and(|parsed| parsed.verb == Verb::Yes) {
        let lower = text.to_lowercase();
        assert!(lower.contains("yes") || lower.contains("approve"), "{text:?} was taken for a yes");
    }
});
