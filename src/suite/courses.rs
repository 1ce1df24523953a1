//! The ways in which a run might be steered to an aim. Only a run shows whether one gets there.

use std::collections::BTreeSet;

use super::Aim;
use super::answer::{Answer, Kind};
use super::coverage::Decision;
use super::explorer::Course;
use crate::engine::{Along, Process};
use crate::message::EdgeName;
use crate::plan::{Edge, Entry, PhaseId};

/// How many ways to one aim are tried before it is given up.
const COURSES_TRIED: usize = 24;
/// How many failures or deviations may lead up to an aim.
const DETOURS: usize = 3;

/// The likeliest first.
pub fn courses(process: &Process, aim: Aim) -> Vec<Course> {
    let plan = &process.plan;
    let at = |id: PhaseId, answer: Option<Answer>| {
        let name = &plan[id].name;
        let before = process.reach(&[id], Along::Needs);
        let needed: BTreeSet<_> = before.iter().map(|&id| plan[id].name.to_string()).collect();
        let courses = ways_to(process, id, DETOURS).into_iter();
        let answered = courses.map(move |course| answer.iter().cloned().fold(course, |to, said| to.with(name, said)));
        // Another branch that is entered may stand in the way, so each is also tried with the fewest.
        answered.flat_map(move |course| [course.clone(), Course { enters: Some(needed.clone()), ..course }])
    };
    let courses: Box<dyn Iterator<Item = Course>> = match aim {
        Aim::Phase(id) | Aim::Gate(id, Decision::Approve) => Box::new(at(id, None)),
        Aim::Gate(id, Decision::Reject) => Box::new(at(id, Some(Answer::new(Kind::Reject, "this must not go on")))),
        Aim::Gate(id, Decision::Changes) => {
            let plain = Answer::new(Kind::Changes { key: None }, "this needs more work");
            let edges = process.edges_from(id).map(|(_, edge)| taking(process, edge));
            Box::new([plain].into_iter().chain(edges).flat_map(move |answer| at(id, Some(answer))))
        }
        Aim::Edge(index) => {
            let edge = &plan.edges[index as usize];
            let is_source = move |id: &PhaseId| edge.from.map_or(*id != edge.to, |from| from == *id);
            let sources = plan.ids().filter(is_source).chain(edge.from.is_none().then_some(edge.to));
            Box::new(sources.flat_map(|id| at(id, Some(taking(process, edge)))))
        }
    };
    courses.take(COURSES_TRIED).collect()
}

/// Courses that may enter a phase: the plain one, and then those that bring about something at or
/// before it that is never entered in its turn.
fn ways_to(process: &Process, id: PhaseId, detours: usize) -> Vec<Course> {
    let plan = &process.plan;
    let mut ways = vec![Course::default()];
    let before = if detours > 0 { process.reach(&[id], Along::WaitsOn) } else { BTreeSet::new() };
    let opener = if let Entry::Line { from } = plan[id].entry { from } else { None };
    ways.extend(opener.into_iter().flat_map(|from| ways_to(process, from, detours)));
    if plan[id].repeat.is_some() {
        let occurring = ways.iter().map(|way| way.clone().with(&plan[id].name, Answer::new(Kind::Event, "")));
        ways.extend(occurring.collect::<Vec<_>>());
    }
    for rare in before.into_iter().rev() {
        let causes: Vec<_> = match plan[rare].entry {
            Entry::OnCall => {
                ways.push(Course::default().with(&plan[rare].name, Answer::new(Kind::Enter, "")));
                Vec::new()
            }
            Entry::Exception => {
                let fail = Answer::new(Kind::Fail, "it could not be finished");
                plan[rare].waits.iter().map(|wait| (wait.phase, fail.clone())).collect()
            }
            _ => continue,
        };
        let edges = plan.edges.iter().filter(|edge| edge.to == rare);
        for (source, answer) in
            causes.into_iter().chain(edges.filter_map(|edge| Some((edge.from?, taking(process, edge)))))
        {
            if ways.len() >= COURSES_TRIED {
                return ways;
            }
            let earlier = ways_to(process, source, detours - 1).into_iter().take(DETOURS);
            ways.extend(earlier.map(|way| way.with(&plan[source].name, answer.clone())));
        }
    }
    ways
}

fn taking(process: &Process, edge: &Edge) -> Answer {
    let name = |id: PhaseId| process.plan[id].name.to_string();
    let kind = match &edge.key {
        Some(key) => Kind::Changes { key: Some(key.clone()) },
        None => Kind::Deviate(EdgeName::Ends { from: edge.from.map_or("any".into(), name), to: name(edge.to) }),
    };
    Answer::new(kind, &format!("the run goes to {}", name(edge.to)))
}
