//! A replay's loop: ask the model, answer its calls from the recording, ask again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::Audience;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{JournalEntry, ModelReply, Turn, TurnStatus, Usage};
use guildhall_proto::runtime::{Exchange, Input, Preferences, TurnAccount};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, StoreError};
use guildhall_text::{Language, say};
use tokio::time::{Instant, timeout};
use tonic::Status;

use super::recording::Recording;
use super::scene::Scene;
use crate::budget::Payer;
use crate::guard::idle;
use crate::models::{Caller, Chain, Chat, Counted, NoAnswer, Repairs, Reply};
use crate::preparation::{Preparation, latest_pictures};
use crate::prompt::system::SystemPrompt;
use crate::prompt::{Prompt, Toolset, demo, pictures};
use crate::text::{count, paragraphs};
use crate::{reply, steps};

/// Leaves time to answer within the longest gRPC call.
const TIME_LIMIT: Duration = Duration::from_secs(14 * 60);

/// What a replay did.
pub struct Replayed {
    /// Without its calls.
    pub account: TurnAccount,
    pub steps: Vec<JournalEntry>,
    /// See [`Recording::matches`].
    pub matches: [Vec<bool>; 2],
    pub caveats: Vec<String>,
}

struct Rerun<'a> {
    preparation: &'a Preparation<'a>,
    scene: &'a Scene,
    system: SystemPrompt,
    tools: Arc<Toolset>,
    payer: Payer,
    recording: Recording<'a>,
    exchange: Exchange,
    repairs: Repairs,
    counted: Option<Counted>,
    usage: Usage,
    /// The one that answered last.
    model: String,
    lost_pictures: usize,
}

pub async fn run(
    preparation: &Preparation<'_>,
    scene: &Scene,
    persona: HashMap<String, String>,
) -> Result<Replayed, Status> {
    let Preparation { runtime, snapshot, agent, turn, .. } = *preparation;
    let (config, exchange, started) = (snapshot.config(), scene.opening(), Instant::now());
    let said = paragraphs(exchange.inputs.iter().map(|input| input.text.as_str()));
    let (system, tools) = preparation.system_and_tools(turn, &scene.now(config), &said, persona).await?;
    // It is paid for as a new turn of the operator's, and takes nothing from the budgets of the original or its sender.
    let own = Turn { id: format!("replay:{}", uuid::Uuid::now_v7().simple()), ..Turn::default() };
    let payer = Payer::of_turn(&runtime.store, config, agent, &own, &Audience::Owner).await.map_err(store_status)?;
    let mut rerun = Rerun {
        preparation,
        scene,
        system,
        tools,
        payer,
        recording: Recording::of(&scene.exchange.steps),
        exchange,
        repairs: Repairs::default(),
        counted: None,
        usage: Usage::default(),
        model: String::new(),
        lost_pictures: 0,
    };
    let late = |_| Ok(unanswered(TurnStatus::Failed, "A replay has 14 minutes, and this one took longer."));
    let ending = timeout(TIME_LIMIT, Box::pin(rerun.until_ended())).await.unwrap_or_else(late).map_err(store_status)?;
    let Rerun { recording, exchange, usage, model, lost_pictures, .. } = rerun;
    let milliseconds = started.elapsed().as_millis() as u64;
    let remark = runtime.leaks.leaks(snapshot).masked(ending.remark);
    let lost = format!("The replay lacks {}, whose files are gone.", count(lost_pictures, "picture"));
    Ok(Replayed {
        account: TurnAccount { model, usage: Some(usage), milliseconds, remark, ..ending },
        steps: exchange.steps,
        matches: recording.matches(),
        caveats: Vec::from_iter((lost_pictures > 0).then_some(lost)),
    })
}

impl Rerun<'_> {
    async fn until_ended(&mut self) -> Result<TurnAccount, StoreError> {
        let Preparation { runtime, snapshot, agent, turn, .. } = *self.preparation;
        let (max_steps, leaks) = (snapshot.config().budget(agent).steps_per_turn, runtime.leaks.leaks(snapshot));
        for _ in 0..max_steps {
            // Unlike a turn, it tells no owner of a limit or a leak: whoever asked is reading the answer.
            let reply = match self.ask().await {
                Ok(reply) => reply,
                Err(NoAnswer::Store(error)) => return Err(error),
                Err(why @ (NoAnswer::Rejected(_) | NoAnswer::Unavailable(_))) => {
                    return Ok(unanswered(TurnStatus::Failed, why));
                }
                Err(why) => return Ok(unanswered(TurnStatus::Refused, why)),
            };
            if let Some(secret) = leaks.found_in(&reply.text, &reply.calls, &self.tools) {
                return Ok(unanswered(TurnStatus::Refused, format!("The reply is withheld, since it held {secret}.")));
            }
            if reply.calls.is_empty() {
                let is_all_clear = idle::is_scheduled(turn) && reply::is_all_clear(&reply.text);
                let remark = reply.cut_off.map(|note| note.to_string()).unwrap_or_default();
                return Ok(TurnAccount { remark, ..replied(if is_all_clear { "" } else { &reply.text }) });
            }
            self.answer_calls(reply);
            if let Some((summary, _)) = steps::task_report(&self.exchange.steps) {
                return Ok(replied(&summary));
            }
            if let Some(why) = steps::looping(&self.exchange.steps) {
                return Ok(unanswered(TurnStatus::Refused, why));
            }
        }
        Ok(unanswered(TurnStatus::Refused, say!(Language::En, "stopped-at-steps", count = max_steps)))
    }

    /// One model call, which is paid for at once.
    async fn ask(&mut self) -> Result<Reply, NoAnswer> {
        let Preparation { runtime, snapshot, agent, turn, chain, .. } = *self.preparation;
        let (Scene { summary, past, .. }, present) = (self.scene, &self.exchange);
        let exchanges: Vec<&Exchange> = past.iter().chain([present]).collect();
        let shown = latest_pictures(&runtime.peers, turn, &exchanges).await;
        self.lost_pictures = self.lost_pictures.max(pictures::to_send(&exchanges).len() - shown.len());
        let prompt = Prompt { system: &self.system, tools: &self.tools, summary, past, present, pictures: &shown };
        let demo_step = chain.is_demo().then(|| demo::step(present, &self.tools));
        let mut chat = Chat::new(demo_step.as_ref().map_or(prompt, |step| demo::narrowed(prompt, step.as_ref())));
        (chat.repairs, chat.counted) = (std::mem::take(&mut self.repairs), self.counted.take());
        let sighted =
            pictures::are_in(present).then(|| Chain::for_step(snapshot, agent, turn, &Preferences::default(), true));
        let caller = Caller { payer: &self.payer, spent: &mut self.usage, outage: None };
        let answer = runtime.models.ask(sighted.as_ref().unwrap_or(chain), caller, &mut chat).await?;

        (self.repairs, self.counted, self.model) = (chat.repairs, chat.counted, answer.model.clone());
        // The next request must begin as this one did.
        let (text, after_steps) = (std::mem::take(&mut self.repairs.nudge), self.exchange.steps.len() as u32);
        self.exchange.inputs.extend((!text.is_empty()).then(|| Input { text, after_steps, ..Input::default() }));
        let mut commit = Commit::new();
        let reply = answer.pay(&mut commit);
        commit.run(&runtime.store).await?;
        Ok(reply)
    }

    fn answer_calls(&mut self, Reply { text, calls, state, .. }: Reply) {
        let results: Vec<Step> = calls.iter().map(|call| Step::ToolResult(self.recording.answer(call))).collect();
        let reply = ModelReply { text, tool_calls: calls, model: self.model.clone(), usage: None, state };
        let steps = std::iter::once(Step::ModelReply(reply)).chain(results);
        self.exchange.steps.extend(steps.map(|step| JournalEntry { step: Some(step) }));
    }
}

fn replied(text: &str) -> TurnAccount {
    let reply = reply::visible(text);
    let status = if reply.is_empty() { TurnStatus::Silent } else { TurnStatus::Answered };
    TurnAccount { status: status.into(), reply, ..TurnAccount::default() }
}

fn unanswered(status: TurnStatus, why: impl std::fmt::Display) -> TurnAccount {
    TurnAccount { status: status.into(), remark: why.to_string(), ..TurnAccount::default() }
}
