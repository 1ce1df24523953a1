#![no_main]

use agent_processes::assist::{View, highlight, outline};
use agent_processes::author::{adopt, diff, fix, flow, fmt, graph, role};
use agent_processes::check::{FileKind, check};
use agent_processes::library::{File, Library};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, kind) = (String::from_utf8_lossy(bytes), FileKind::Document);
    let checked = check(&text, kind);
    if let Some((document, links)) = checked.document() {
        _ = graph::svg(document, links);
        if checked.blocking().next().is_none() {
            _ = flow::analyse(document, links);
            _ = role::views(document, links, checked.lines());
            _ = adopt::Adoption::of(&checked, kind);
            assert!(diff::compare(&checked, &checked).is_empty(), "a document differs from itself");
        }
    }
    _ = fix::fix(&text, kind, |_| true);
    _ = fmt::format_checked(&checked, kind);
    _ = (highlight(&checked), outline(&checked));

    let (file, ()) = File::read(String::new(), kind, text.to_string(), |_| ());
    let library = Library::new(vec![&file], [], true);
    _ = library.findings(0);
    // Any edit to the input moves the cursor.
    let sum: usize = bytes.iter().copied().map(usize::from).sum();
    let (view, at) = (View { library: &library, index: 0 }, text.floor_char_boundary(sum % (text.len() + 1)) as u32);
    _ = (view.complete(at), view.hover(at), view.references(at), view.rename(at, "other"));
});
