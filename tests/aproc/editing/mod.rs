//! `aproc lsp`, and the `assist` layer under it. `tests/interop` drives it with other people's clients.

mod completion;
mod diagnostics;
mod editor;
mod names;
mod typing;

use agent_processes::check::{FileKind, check};

const ORDER: &str = "\
PROCESS: place an order 😀   id: shop/place-an-order   v1
owner: head buyer   effective: 2026-01-05
trigger: stock runs low
         carries: wish-list - what is wanted, required
concurrency: runs may overlap
goal: the order sent
bounded-by: the date agreed in draft-order
phases:
  draft-order - harness: 😀 a draft   owner: clerk   after: trigger   automation: autonomous
  vet         - runs process shop/vet-a-seller v1: the seller vetted
                owner: clerk   after: draft-order   automation: autonomous
  sign        - human: the draft signed, if the price is fair
                owner: head buyer (person)   after: draft-order + vet   automation: never
  send        - system: the order sent, as draft-order wrote it
                owner: mailer   after: sign, when the price is fair
                not-before: 1 day after draft-order   automation: autonomous
run-scoped:
  chase - harness: a reminder   owner: clerk   every: 2 days   from: draft-order   until: sign
handoffs:
  draft-order -> vet / sign [draft]: the draft
  sign -> send: the signed order
deviations:
  sign -> draft-order [redo]: the price is wrong   limit: 2
bindings:
  roster: clerk: order-bot
  systems: the ledger (write, from: draft-order)
  data: prices
measures:
  quality gate: nothing is sent unsigned
extensions:
  agentprocesses.ai/ext/typed-handoffs v1
    wish-list: text/plain
    draft-order -> vet / sign: text/plain
";

const VET: &str = "\
PROCESS: vet a seller   id: shop/vet-a-seller   v1
owner: head buyer   effective: 2026-01-05
trigger: a seller is proposed
concurrency: runs may overlap
goal: the seller vetted
phases:
  sign - human: the seller accepted   owner: auditor   after: trigger   automation: never
handoffs:
  sign -> the buyers: the verdict
bindings:
  roster: the audit team
  systems: none
  data: none
measures:
  quality gate: no seller is skipped
";

fn case() -> String {
    format!(
        "TEST: redone   for: shop/place-an-order\n      digest: {}\ncarried: wish-list = 😀 pens\n\
         answer: vet/sign = approve\nanswer: sign = changes: [redo] too dear\nanswer: sign = sign -> draft-order: again\n\
         stand-in: draft-order = a draft\nexpect: ran draft-order, vet/sign, sign\n",
        check(ORDER, FileKind::Document).shape_digest()
    )
}

/// Two documents, one of which runs the other, and a case.
fn shop() -> tempfile::TempDir {
    let files = [("order.process.txt", ORDER), ("vet.process.txt", VET), ("suite/redone.test.txt", &case())];
    crate::support::folder_of(&files)
}
