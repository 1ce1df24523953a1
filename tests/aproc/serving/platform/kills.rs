//! However a driver dies, no phase is sent twice, and the run still closes.

use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Platform;
use super::proxy::Passing;
use crate::serving::server::Server;
use crate::site::{eventually, phase};

const ONCE_EACH: [&str; 4] = ["a", "b", "c", "d"];

fn diamond() -> Platform {
    let afters = ONCE_EACH.into_iter().zip(["trigger", "a", "a", "b + c"]);
    Platform::new(&afters.map(|(name, after)| phase(name, "bot", "autonomous", after)).collect::<String>())
}

impl Platform {
    #[track_caller]
    fn assert_done_once(&self, run: &str) {
        assert_eq!(self.rest(run)["goal_reached"], true);
        assert_eq!(self.calls(run), ONCE_EACH, "run {run}");
        assert_eq!(self.site.events(run, "sent").len(), ONCE_EACH.len());
        self.site.expect(0, &["verify", run]);
    }
}

#[test]
fn killing_the_driver_before_or_after_any_request_sends_no_phase_twice() {
    let platform = diamond();
    let driver: Arc<Mutex<Option<Child>>> = Arc::default();
    for point in 0.. {
        let (run, cut_off) = (platform.start(), Arc::new(Mutex::new(None::<Passing>)));
        let (victim, held, mut requests) = (driver.clone(), cut_off.clone(), 0..);
        platform.proxy.meddle(move |passing| {
            if requests.next() != Some(point / 2) {
                return passing.forward();
            } else if point % 2 == 1 {
                passing.forward();
            }
            *held.lock().unwrap() = Some(passing.clone());
            victim.lock().unwrap().as_mut().unwrap().kill().unwrap();
            None
        });
        loop {
            platform.rest(&run);
            // Locked from before it starts, so that the proxy cannot look for it too soon.
            let mut slot = driver.lock().unwrap();
            *slot = Some(platform.driver(&[&run]).spawn().unwrap());
            drop(slot);
            let mut exit = None;
            eventually("the driver's turn", || {
                exit = driver.lock().unwrap().as_mut().unwrap().try_wait().unwrap();
                exit.is_some()
            });
            match exit.unwrap().code() {
                Some(0) => break,
                code => assert!(matches!(code, None | Some(3)), "{code:?} at point {point}"),
            }
            // What the dead driver had sent may yet arrive, at any time.
            if exit.unwrap().code().is_some() {
                cut_off.lock().unwrap().as_ref().map(Passing::forward);
            }
        }
        platform.assert_done_once(&run);
        let notes = platform.notes(&run);
        for name in ONCE_EACH {
            let of_phase: Vec<_> = notes.iter().filter(|note| note.starts_with(name)).cloned().collect();
            assert_eq!(of_phase, [format!("{name} decided"), format!("{name} taken")], "point {point}");
        }
        if cut_off.lock().unwrap().is_none() {
            assert_eq!(point, 16, "four reads and four requests, each cut on both sides");
            break;
        }
    }
}

#[test]
fn killing_the_driver_at_random_moments_sends_no_phase_twice_even_if_its_own_record_is_lost() {
    let platform = diamond();
    let mut random = fastrand::Rng::with_seed(27);
    for _ in 0..8 {
        let run = platform.start();
        for lives in 1.. {
            let mut driver = platform.driver(&[&run, "--wait"]).spawn().unwrap();
            // Each life may be longer, so that a slow machine gets there too.
            std::thread::sleep(Duration::from_micros(random.u64(..10_000 * lives)));
            driver.kill().unwrap();
            match driver.wait().unwrap().code() {
                None if random.u8(..4) == 0 => _ = std::fs::remove_dir_all(platform.site.path(".aproc-driver")),
                None => {}
                Some(0) => break,
                Some(code) => panic!("the driver exited with {code}"),
            }
        }
        platform.assert_done_once(&run);
    }
}

#[test]
fn drivers_that_run_at_once_send_no_phase_twice() {
    let platform = diamond();
    let run = platform.start();
    let drivers = ["one", "one", "two"].map(|state| platform.driver(&[&run, "--wait", "--state", state]).spawn());
    assert_eq!(drivers.map(|driver| driver.unwrap().wait().unwrap().code()), [Some(0); 3]);
    platform.assert_done_once(&run);
}

#[test]
fn a_driver_outlasts_a_platform_that_is_killed() {
    let mut platform =
        Platform::new(&(phase("gate", "eve", "never", "trigger") + &phase("a", "bot", "autonomous", "gate")));
    let run = platform.start();
    platform.proxy.meddle(|_| None);
    platform.server.child.kill().unwrap();
    platform.server.child.wait().unwrap();
    let mut driver = platform.driver(&[&run, "--wait"]).spawn().unwrap();
    platform.site.say(3, "eve", "gate", "yes");
    eventually("the driver to try for a second turn", || platform.proxy.requests() > 5);
    platform.server = Server::start(&platform.site);
    let pilot = platform.pilot.at(&platform.server);
    platform.proxy.meddle(move |passing| passing.forward_to(&pilot));
    assert_eq!(driver.wait().unwrap().code(), Some(0));
    assert_eq!(platform.calls(&run), ["a"]);
}
