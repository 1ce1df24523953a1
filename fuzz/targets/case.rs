#![no_main]

use agent_processes::check::FileKind;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| agent_processes_fuzz::check_and_report(bytes, FileKind::Test));
