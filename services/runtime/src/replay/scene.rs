//! A past turn, with the conversation as it stood before it.

use guildhall_config::Config;
use guildhall_domain::Audience;
use guildhall_proto::common::{Turn, TurnResult, TurnStatus};
use guildhall_proto::instant;
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_rpc::store_status;
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_store::{RETENTION, Store, TurnRecord};
use guildhall_text::truncate;
use jiff::ZonedDateTime;
use tonic::Status;

use super::rewind::Rewind;
use crate::prompt::input::{self, Perceived};
use crate::sessions::{backdrop, is_misplaced};
use crate::text::count;
use crate::turn::is_stateless;

/// How many earlier turns are shown when it is not known where the conversation began.
const GUESSED_EXCHANGES: usize = 20;
const SHOWN_ID_CHARS: usize = 200;

pub struct Scene {
    pub turn: Turn,
    pub audience: Audience,
    pub result: TurnResult,
    /// What the agent was told, and what it did.
    pub exchange: Exchange,
    pub summary: String,
    pub past: Vec<Exchange>,
    /// Where this is not exactly what the turn saw.
    pub caveats: Vec<String>,
}

impl Scene {
    pub async fn load(store: &Store, config: &Config, turn_id: &str) -> Result<Self, Status> {
        let mut scene = Self::of_record(store, config, turn_id).await?;
        if is_stateless(&scene.turn) {
            scene.past = input::callers_history(&scene.turn);
            return scene.without_exchange(config);
        }
        let transcript = Transcript::load(store, scene.turn.session_id()).await.map_err(store_status)?;
        let mut session = Rewind::new(store, transcript);
        let Some(exchange) = scene.find_in(&mut session).await? else {
            if scene.result.status() == TurnStatus::Answered && scene.turn.command.is_empty() {
                return Err(Status::failed_precondition(
                    "its conversation is no longer stored: it has expired, moved or been forgotten; choose another turn",
                ));
            }
            let mut scene = scene.without_exchange(config)?;
            scene.guess_past(&mut session).await?;
            return Ok(scene);
        };
        if let Some(first) = exchange.turn_ids.first().filter(|first| *first != turn_id) {
            scene = Self::of_record(store, config, first).await?;
        }
        scene.exchange = exchange;
        match &scene.exchange.backdrop {
            Some(backdrop) => scene.restore_past(&mut session, backdrop.exchanges as usize).await?,
            None => scene.guess_past(&mut session).await?,
        }
        Ok(scene)
    }

    /// The time that the turn was told.
    pub fn now(&self, config: &Config) -> ZonedDateTime {
        instant(self.turn.create_time).to_zoned_datetime(config.timezone())
    }

    /// The turn's messages alone. The replay takes steps of its own, so those that joined later come at once, and
    /// what code said about the original's steps is left out.
    pub fn opening(&self) -> Exchange {
        let said = self.exchange.inputs.iter().enumerate().filter(|(at, input)| *at == 0 || !input.speaker.is_empty());
        let inputs = said.map(|(_, input)| Input { after_steps: 0, ..input.clone() }).collect();
        Exchange { inputs, ..Exchange::default() }
    }

    async fn of_record(store: &Store, config: &Config, turn_id: &str) -> Result<Self, Status> {
        let Some(TurnRecord { turn, journal, result }) = store.turn(&turn_id.into()).await.map_err(store_status)?
        else {
            return Err(Status::not_found(format!(
                "no turn {:?} is stored: it was forgotten, is over {} days old, or never was. \
                 `guildhall sessions show KEY` gives the ids of turns",
                truncate(turn_id, SHOWN_ID_CHARS),
                RETENTION.as_secs() / 86_400
            )));
        };
        let result = result.ok_or_else(|| Status::failed_precondition("it has not ended; replay it once it has"))?;
        let audience = turn.audience().map_err(|error| Status::failed_precondition(error.to_string()))?;
        if is_misplaced(config, &turn, &audience) {
            return Err(Status::failed_precondition(format!(
                "its sender no longer belongs to {audience}, whose notes the replay would be shown; choose a later turn"
            )));
        }
        let exchange = Exchange { steps: journal, ..Exchange::default() };
        Ok(Self { turn, audience, result, exchange, summary: String::new(), past: Vec::new(), caveats: Vec::new() })
    }

    /// Leaves the session at the exchanges that came before the turn, whether or not it holds the turn's own.
    async fn find_in(&self, session: &mut Rewind<'_>) -> Result<Option<Exchange>, Status> {
        while let Some(exchange) = session.next().await? {
            if exchange.turn_ids.contains(&self.turn.id) {
                return Ok(Some(exchange));
            }
            // An exchange ends just after its turn's result does.
            if exchange.end_time.is_some() && instant(exchange.end_time) < instant(self.result.end_time) {
                session.put_back(exchange);
                break;
            }
        }
        Ok(None)
    }

    /// For a turn that left no transcript: its message is worded again from its record.
    fn without_exchange(mut self, config: &Config) -> Result<Self, Status> {
        if !self.turn.command.is_empty() {
            let command = truncate(&self.turn.command, SHOWN_ID_CHARS);
            return Err(Status::failed_precondition(format!("it is the command /{command}; choose a message")));
        }
        let pictures = self.turn.attachments.iter().filter(|file| file.is_picture());
        let seen = pictures.map(|file| (file.path.clone(), Perceived::Seen)).collect();
        self.exchange.inputs =
            vec![input::from_turn(config, &self.turn, &self.audience, Some(&self.now(config)), &seen)];
        let is_answer = self.result.status() == TurnStatus::Answered;
        *(if is_answer { &mut self.exchange.reply } else { &mut self.exchange.remark }) = self.result.text.clone();
        if self.turn.attachments.iter().any(|file| file.is_voice) {
            self.caveats.push("The words of its voice note were not kept, so the replay lacks them.".to_owned());
        }
        Ok(self)
    }

    async fn restore_past(&mut self, session: &mut Rewind<'_>, exchanges: usize) -> Result<(), Status> {
        self.past = session.take(exchanges).await?;
        self.past.retain(|exchange| !exchange.turn_ids.is_empty());
        if self.past.len() < exchanges {
            let lost = count(exchanges - self.past.len(), "earlier turn");
            self.caveats.push(format!("The replay lacks {lost}, which the store no longer has."));
        }
        match backdrop::summary_seen(&self.exchange, &self.past) {
            Some(summary) => summary.clone_into(&mut self.summary),
            None => self.caveats.push("The replay lacks the summary that the turn saw, which is gone.".to_owned()),
        }
        Ok(())
    }

    /// A session's summary covers only what came before its live exchanges, so it gives nothing later away.
    async fn guess_past(&mut self, session: &mut Rewind<'_>) -> Result<(), Status> {
        let live = session.live();
        self.past = session.take(live.as_ref().map_or(GUESSED_EXCHANGES, |(_, left)| *left)).await?;
        match live {
            Some((summary, _)) => self.summary = summary,
            None if self.past.is_empty() => {}
            None => self.caveats.push(format!(
                "It is not recorded where its conversation began, so the replay saw the {} before it, and no summary.",
                count(self.past.len(), "turn")
            )),
        }
        Ok(())
    }
}
