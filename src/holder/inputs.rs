//! Builds a holder's named inputs from the document's `map` lines, with no model.

use serde_json::Value;

use super::{Built, Errand, Holders, Recall, Work, fetch};
use crate::engine::Reply;
use crate::event::{Content, Fault, slug};
use crate::message::remove_credentials;
use crate::plan::{MapSource, Mapping, Way};

impl Holders {
    /// Applies the `convert` and `map` lines that lead into a phase. Returns a note on each for the
    /// record, and the work, or the failure if a conversion could not be made.
    pub async fn prepare(&self, mut work: Work, recall: &Recall) -> (Vec<String>, Result<Work, Reply>) {
        if work.read_back.is_some() {
            return (Vec::new(), Ok(work));
        }
        let (process, phase, mut notes) = (work.process.clone(), work.phase_id, Vec::new());
        for mapping in process.plan.mappings.iter().filter(|mapping| mapping.to == phase) {
            let steps: String = mapping.via.iter().map(|via| format!(", via {}/{}", via.agent, via.offering)).collect();
            // Boxed, so that the many jobs with no such lines stay small.
            match Box::pin(self.build(mapping, &work, recall)).await {
                Ok(built) => {
                    notes.push(format!("the input {} was mapped{steps}", mapping.input));
                    work.built.push(built);
                }
                Err(why) => notes.push(format!("the input {} could not be mapped: {why}", mapping.input)),
            }
        }
        for conversion in process.plan.conversions.iter().filter(|conversion| conversion.to == phase) {
            let what = format!("what {} handed on", process.plan[conversion.from].name);
            let how = format!("from {} to {} by {}", conversion.source, conversion.target, conversion.by);
            match Box::pin(self.convert(conversion, &mut work, recall)).await {
                Ok(converted) => notes.extend(converted.then(|| format!("{what} was converted {how}"))),
                Err(why) => {
                    return (
                        notes,
                        Err(Reply::Failed {
                            fault: Fault::Input,
                            cause: format!("{what} could not be converted {how}: {why}"),
                        }),
                    );
                }
            }
        }
        (notes, Ok(work))
    }

    async fn build(&self, mapping: &Mapping, work: &Work, recall: &Recall) -> Result<Built, String> {
        let mut content = source(mapping, work).ok_or("what it is built from is not there in this run")?;
        for via in &mapping.via {
            let errand = Errand {
                wanted: format!("Run your offering {} on what you received.", via.offering),
                offering: Some(via.offering.clone()),
            };
            content = self.send_errand(&via.agent, errand, content, work, recall).await?;
        }
        let address = || {
            content
                .words
                .lines()
                .map(str::trim)
                .find(|line| !line.is_empty() && !line.starts_with('#'))
                .and_then(fetch::address)
        };
        let value = match mapping.way {
            Way::Value => Some(self.value(&content, &mapping.path)?),
            Way::Text => Some(self.text(&content)?.into()),
            Way::Page if work.start.test_case.is_some() => return Err("a test run fetches nothing".into()),
            Way::Page => {
                let mut page =
                    fetch::page(address().ok_or("it holds no http or https address")?, &self.fetchable, recall.clone())
                        .await?;
                remove_credentials(&mut page);
                Some(page.into())
            }
            Way::Address => address().map(|address| address.as_str().into()),
            Way::File => None,
        };
        let pieces = match &value {
            Some(_) => Vec::new(),
            None if content.pieces.is_empty() => {
                vec![self.keep_text(format!("{}.txt", slug(&mapping.input)), &content.words)?]
            }
            None if mapping.way == Way::Address && content.pieces.len() > 1 => {
                return Err("it holds several files, and so has no one address".into());
            }
            None => content.pieces,
        };
        Ok(Built { name: mapping.input.clone(), title: mapping.title.clone(), way: mapping.way, value, pieces })
    }

    /// The one text file if there is one, since words beside a file are usually about it. Otherwise the words.
    fn text(&self, content: &Content) -> Result<String, String> {
        let is_text = |media: &str| media.starts_with("text/") || media.ends_with("json");
        match content.pieces.iter().filter(|piece| is_text(&piece.media.0)).collect::<Vec<_>>()[..] {
            [piece] if piece.media.0 == "text/html" => fetch::reading(&self.read_text(piece)?),
            [piece] => self.read_text(piece),
            [] if !content.words.is_empty() => Ok(content.words.clone()),
            [] => Err("it has no words and no text file".into()),
            _ => Err("it holds several text files".into()),
        }
    }

    fn value(&self, content: &Content, path: &[String]) -> Result<Value, String> {
        let files = content.pieces.iter().filter(|piece| piece.media.0.ends_with("json")).collect::<Vec<_>>();
        let text = match files[..] {
            [piece] => self.read_text(piece)?,
            [] if serde_json::from_str::<Value>(&content.words).is_ok() => content.words.clone(),
            [] => self.text(content)?,
            _ => return Err("it holds several JSON files".into()),
        };
        let whole = match serde_json::from_str(&text) {
            Ok(json) => json,
            Err(_) if path.is_empty() => Value::String(text),
            Err(error) => return Err(format!("a path needs JSON, and it is not: {error}")),
        };
        let part = path
            .iter()
            .try_fold(&whole, |value, step| value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)));
        part.cloned().ok_or_else(|| format!("the path {} finds nothing", path.join(".")))
    }
}

fn source(mapping: &Mapping, work: &Work) -> Option<Content> {
    let plan = &work.process.plan;
    match &mapping.source {
        MapSource::Item(key) => work.start.carried.iter().find(|item| item.key == *key)?.content.clone(),
        MapSource::Handoff { from, key } => {
            let has_key = |index: u32| plan.handoffs[index as usize].key.as_ref() == Some(key);
            let handed = work
                .received
                .iter()
                .find(|handed| handed.delivery.from == plan[*from].name && handed.handoff.is_some_and(has_key))?;
            Some(handed.delivery.work())
        }
    }
}
