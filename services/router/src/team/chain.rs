//! A chain of hand-offs, as a pure state machine.
//!
//! An errand is one agent's work for a caller. It ends when its turns have ended and all that it handed out has come
//! back, so results return up the chain once, and those handed out together return together.

use guildhall_proto::common::{ApiRequest, Cause, CauseKind, ToolLimit, Turn, TurnResult, TurnStatus};
use guildhall_proto::router::{Chain, Errand, ErrandResult, HandOff, Step};
use guildhall_text::truncate;

use super::calls::{ChainRoom, Destination, called, destination_of};
use super::gate::{ConfiguredEdge, Refusal};
use super::{first_turn_id, room_of};
use crate::Rules;

const MAX_RESULT_CHARS: usize = 32_000;
/// How many refused hand-offs and other turns a chain lists. The config limits the hand-offs that are made.
const MAX_LISTED_REFUSALS: usize = 50;
const MAX_LISTED_TURNS: usize = 300;

/// A hand-off that has passed the gate.
pub(super) struct AllowedHandOff {
    pub destination: Destination,
    pub text: String,
    pub step: Step,
}

/// A turn to queue.
pub(super) struct NextTurn {
    pub turn: Turn,
    /// The turns whose replies its text holds.
    pub quotes: Vec<String>,
}

/// One change to a chain.
pub(super) struct ChainUpdate<'a> {
    rules: &'a Rules,
    pub chain: Chain,
    pub next: Vec<NextTurn>,
}

impl<'a> ChainUpdate<'a> {
    pub fn new(rules: &'a Rules, chain: &Chain) -> Self {
        Self { rules, chain: chain.clone(), next: Vec::new() }
    }

    /// Hands off to those whom the reply calls on, or else returns it to whoever waits for it.
    pub fn end(&mut self, turn: &Turn, result: &TurnResult, chain_room: Option<&ChainRoom>) {
        let is_listed = first_turn_id(turn) == turn.id || self.chain.turn_ids.contains(&turn.id);
        if !is_listed && self.chain.turn_ids.len() < MAX_LISTED_TURNS {
            self.chain.turn_ids.push(turn.id.clone());
        }
        if is_said_in_room(turn, result) {
            // An agent that names its caller is answering it, and not handing off to it.
            let callers = self.callers(turn);
            for to in called(self.rules, &turn.agent_id, &result.text) {
                if !callers.iter().any(|caller| caller == to) {
                    let passed = self.mention(turn, to, &result.text, chain_room);
                    self.hand_off(turn, to, "", passed).ok();
                }
            }
        }
        if let Some(position) = self.errand_of(turn) {
            let errand = &mut self.chain.errands[position];
            errand.open_turn_ids.retain(|id| *id != turn.id);
            let mut verdicts = errand.outcome.as_ref().map(|earlier| earlier.verdicts.clone()).unwrap_or_default();
            // A turn that has somewhere to reply has posted its own.
            let unposted = turn.cause.iter().filter(|_| turn.reply_address.is_none());
            verdicts.extend(unposted.flat_map(|cause| cause.verdicts.clone()));
            errand.outcome = outcome(turn, result).or(errand.outcome.take()).map(|it| ErrandResult { verdicts, ..it });
            if let Some(outcome) = &errand.outcome {
                errand.answer_turn_id.clone_from(&outcome.turn_id);
            }
            errand.done = false;
            self.settle(position);
        }
    }

    /// Records a hand-off or its refusal, and gives the id of the turn that it starts. A mention has no `request_id`.
    pub fn hand_off(
        &mut self,
        asking: &Turn,
        to: &str,
        request_id: &str,
        passed: Result<AllowedHandOff, Box<Refusal>>,
    ) -> Result<String, Box<Refusal>> {
        let record = HandOff {
            from_agent_id: asking.agent_id.clone(),
            to_agent_id: to.to_owned(),
            from_turn_id: asking.id.clone(),
            request_id: request_id.to_owned(),
            ..HandOff::default()
        };
        let AllowedHandOff { destination, text, step } =
            passed.inspect_err(|refusal| self.record_refusal(record.clone(), refusal))?;
        let caller = self.open_errand(asking);
        let kind = if request_id.is_empty() { CauseKind::HandOff } else { CauseKind::Send };
        let Destination { session_key, reply_address, room_config_path } = destination;
        let (agent_id, model) = (to.to_owned(), String::new());
        let takes_forms = self.rules.config().edge(&asking.agent_id, to).is_some_and(|edge| edge.forms.is_some());
        let template = Turn {
            handed_paths: if takes_forms { Vec::new() } else { asking.paths_to_hand_on() },
            cwd: String::new(),
            agent_id,
            session_key: session_key.into(),
            reply_address,
            room_config_path,
            model,
            ..template_of(asking)
        };
        let turn = self.queue(&template, kind, (&asking.agent_id, &asking.id), text, vec![asking.id.clone()]);
        let errand = Errand { caller: Some(caller as u32), open_turn_ids: vec![turn.clone()], ..Errand::default() };
        self.chain.errands.push(Errand { turn: Some(template), ..errand });
        self.chain.hand_offs.push(HandOff { turn_id: turn.clone(), step: Some(step), ..record });
        Ok(turn)
    }

    fn mention(
        &self,
        asking: &Turn,
        to: &str,
        reply: &str,
        chain_room: Option<&ChainRoom>,
    ) -> Result<AllowedHandOff, Box<Refusal>> {
        let edge = ConfiguredEdge::find(self.rules, &asking.agent_id, to)?;
        edge.check_free_text(self.rules)?;
        let destination = destination_of(self.rules, chain_room, asking, to)?;
        Ok(AllowedHandOff {
            destination,
            text: reply.to_owned(),
            step: edge.check_limits(self.rules, &self.chain, asking)?,
        })
    }

    fn record_refusal(&mut self, record: HandOff, refusal: &Refusal) {
        let record = HandOff { step: Some(refusal.step.clone()), fix: refusal.fix.clone(), ..record };
        let hand_offs = &mut self.chain.hand_offs;
        let refusals = hand_offs.iter().filter(|hand_off| hand_off.turn_id.is_empty()).count();
        if refusals < MAX_LISTED_REFUSALS && !hand_offs.contains(&record) {
            hand_offs.push(record);
        }
    }

    /// A turn that an approval or a sub-agent's result started belongs to the errand of the session that it continues.
    fn errand_of(&self, turn: &Turn) -> Option<usize> {
        let errands = || self.chain.errands.iter();
        let is_continued =
            |errand: &Errand| errand.turn.as_ref().is_some_and(|own| own.session_key == turn.session_key);
        errands()
            .position(|errand| errand.open_turn_ids.contains(&turn.id))
            .or_else(|| errands().rposition(is_continued))
    }

    fn open_errand(&mut self, turn: &Turn) -> usize {
        let position = self.errand_of(turn).unwrap_or_else(|| {
            self.chain.errands.push(Errand { turn: Some(template_of(turn)), ..Errand::default() });
            self.chain.errands.len() - 1
        });
        let errand = &mut self.chain.errands[position];
        errand.done = false;
        if !errand.open_turn_ids.contains(&turn.id) {
            errand.open_turn_ids.push(turn.id.clone());
        }
        position
    }

    fn callers(&self, turn: &Turn) -> Vec<String> {
        let caller_of = |position: &usize| self.chain.errands[*position].caller.map(|caller| caller as usize);
        let upwards = std::iter::successors(self.errand_of(turn), caller_of).skip(1);
        upwards.filter_map(|position| Some(self.chain.errands[position].turn.as_ref()?.agent_id.clone())).collect()
    }

    /// Passes results up for as long as nothing more is waited for. A caller always comes before its errands.
    fn settle(&mut self, position: usize) {
        let is_waited_for = |errand: &Errand| errand.caller == Some(position as u32) && !errand.done;
        if self.chain.errands.iter().any(is_waited_for) {
            return;
        }
        let errand = &mut self.chain.errands[position];
        if !errand.results.is_empty() {
            return self.bring_back(position);
        }
        if errand.done || !errand.open_turn_ids.is_empty() {
            return;
        }
        errand.done = true;
        let (outcome, Some(caller)) = (errand.outcome.take(), errand.caller) else { return };
        let caller = caller as usize;
        if let Some(outcome) = outcome.filter(|outcome| self.may_return(outcome, caller)) {
            self.chain.errands[caller].results.push(outcome);
        }
        self.settle(caller);
    }

    /// An agent that may only send its caller forms can't answer it in free text either.
    fn may_return(&mut self, outcome: &ErrandResult, caller: usize) -> bool {
        let to = self.chain.errands[caller].turn.as_ref().map(|turn| turn.agent_id.clone()).unwrap_or_default();
        let edge_back = ConfiguredEdge::find(self.rules, &outcome.agent_id, &to).ok();
        let Some(refusal) = edge_back.and_then(|edge| edge.check_free_text(self.rules).err()) else { return true };
        let (from_agent_id, from_turn_id) = (outcome.agent_id.clone(), outcome.turn_id.clone());
        self.record_refusal(HandOff { from_agent_id, to_agent_id: to, from_turn_id, ..HandOff::default() }, &refusal);
        false
    }

    fn bring_back(&mut self, position: usize) {
        let errand = &mut self.chain.errands[position];
        let (results, mut template) = (std::mem::take(&mut errand.results), errand.turn.clone().unwrap_or_default());
        template.cause.get_or_insert_default().verdicts = results.iter().flat_map(|it| it.verdicts.clone()).collect();
        let last = results.last().cloned().unwrap_or_default();
        let words = |result: &ErrandResult| match result.failed {
            true => format!("(This was not finished.) {}", result.text),
            false => result.text.clone(),
        };
        let under_heading = |result: &ErrandResult| {
            let name =
                self.rules.config().agent(&result.agent_id).map_or(&*result.agent_id, |agent| agent.display_name());
            format!("## {name} (@{})\n\n{}", result.agent_id, words(result))
        };
        let text = match results.as_slice() {
            [only] => words(only),
            several => several.iter().map(under_heading).collect::<Vec<_>>().join("\n\n"),
        };
        let quotes = results.into_iter().map(|result| result.turn_id).collect();
        let turn = self.queue(&template, CauseKind::Return, (&last.agent_id, &last.turn_id), text, quotes);
        let errand = &mut self.chain.errands[position];
        errand.open_turn_ids.push(turn);
        errand.done = false;
    }

    fn queue(
        &mut self,
        template: &Turn,
        kind: CauseKind,
        from: (&str, &str),
        text: String,
        quotes: Vec<String>,
    ) -> String {
        let hops = self.chain.turn_ids.len() as u32 + 1;
        let id = format!("{}/{hops}-{}", first_turn_id(template), template.agent_id);
        let (from_agent_id, from_turn_id) = (from.0.to_owned(), from.1.to_owned());
        let cause = Cause {
            kind: kind.into(),
            from_agent_id,
            from_turn_id,
            hops,
            ..template.cause.clone().unwrap_or_default()
        };
        let turn =
            Turn { id: id.clone(), text, cause: Some(cause), config_version: self.rules.version, ..template.clone() };
        self.chain.turn_ids.push(id.clone());
        self.next.push(NextTurn { turn, quotes });
        id
    }
}

/// Whether a model's own words were posted in a room.
pub(super) fn is_said_in_room(turn: &Turn, result: &TurnResult) -> bool {
    let is_by_code = !turn.command.is_empty() && result.model.is_empty();
    room_of(turn).is_some() && turn.reply_address.is_some() && result.status() == TurnStatus::Answered && !is_by_code
}

/// What later turns keep of this one: its audience, sender, budget, files and any narrowing of its tools.
fn template_of(turn: &Turn) -> Turn {
    let spawn_depth = turn.cause.as_ref().map_or(0, |cause| cause.spawn_depth);
    let stateless = turn.api.as_ref().filter(|api| api.stateless);
    Turn {
        message_id: turn.message_id.clone(),
        agent_id: turn.agent_id.clone(),
        session_key: turn.session_key.clone(),
        audience: turn.audience.clone(),
        channel: turn.channel.clone(),
        sender: turn.sender.clone(),
        sender_is_owner: turn.sender_is_owner,
        reply_address: turn.reply_address.clone(),
        chat_session_key: turn.chat_session_key.clone(),
        api: stateless.map(|_| ApiRequest { stateless: true, ..ApiRequest::default() }),
        room_config_path: turn.room_config_path.clone(),
        cause: Some(Cause { budget_turn_id: first_turn_id(turn).into(), spawn_depth, ..Cause::default() }),
        lineage: Some(guildhall_store::lineage_after(turn)),
        model: turn.model.clone(),
        handed_paths: turn.paths_to_hand_on(),
        cwd: turn.cwd.clone(),
        tool_limit: turn.tool_limit.clone().map(|limit| ToolLimit { grant: Vec::new(), ..limit }),
        ..Turn::default()
    }
}

/// Silence is no result. Nor is a turn in a room that a person stopped, which ends refused and posts nothing.
fn outcome(turn: &Turn, result: &TurnResult) -> Option<ErrandResult> {
    let was_stopped =
        result.status() == TurnStatus::Refused && turn.reply_address.is_some() && result.delivery_id.is_empty();
    (result.status() != TurnStatus::Silent && !was_stopped).then(|| ErrandResult {
        agent_id: turn.agent_id.clone(),
        turn_id: turn.id.clone(),
        text: truncate(&result.text, MAX_RESULT_CHARS),
        failed: result.status() != TurnStatus::Answered,
        verdicts: Vec::new(),
    })
}
