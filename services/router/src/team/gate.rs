//! Whether one agent may pass work to another now.

use guildhall_config::Edge;
use guildhall_proto::common::Turn;
use guildhall_proto::router::{Chain, Step};

use crate::Rules;
use crate::decide::step;

const EDGES: &str = "tools.agentToAgent.edges";

/// The rule that said no, and the edit that would lift it.
#[derive(Debug, Clone)]
pub(super) struct Refusal {
    pub step: Step,
    pub fix: String,
}

impl Refusal {
    pub fn new(rules: &Rules, rule: &str, config_path: String, detail: String, fix: String) -> Box<Self> {
        Box::new(Self { step: step(rules.document(), rule, false, config_path, detail), fix })
    }
}

/// An edge, and its config path.
pub(super) struct ConfiguredEdge<'a> {
    pub config: &'a Edge,
    pub path: String,
}

impl<'a> ConfiguredEdge<'a> {
    pub fn find(rules: &'a Rules, from: &str, to: &str) -> Result<Self, Box<Refusal>> {
        let mut edges = rules.config().tools.agent_to_agent.edges.iter().enumerate();
        match edges.find(|(_, edge)| edge.from == from && edge.to == to) {
            Some((position, edge)) => Ok(Self { config: edge, path: format!("{EDGES}[{position}]") }),
            None => {
                let fix = format!("add {{ from: {from:?}, to: {to:?} }} to {EDGES}");
                Err(Refusal::new(rules, "edge", EDGES.to_owned(), format!("no edge leads from {from} to {to}"), fix))
            }
        }
    }

    pub fn check_free_text(&self, rules: &Rules) -> Result<(), Box<Refusal>> {
        let Edge { from, to, forms: Some(forms) } = self.config else { return Ok(()) };
        let detail =
            format!("{from} reaches {to} only by a form, never in free text: {}", super::forms::describe(forms));
        let path = format!("{}.forms", self.path);
        let fix = format!("have {from} call sessions_send with a form, or remove {path}");
        Err(Refusal::new(rules, "forms-only", path, detail, fix))
    }

    /// Gives the step that lets the hand-off pass.
    pub fn check_limits(&self, rules: &Rules, chain: &Chain, asking: &Turn) -> Result<Step, Box<Refusal>> {
        let (limits, Edge { from, to, .. }) = (&rules.config().session.agent_to_agent, self.config);
        let made = || chain.hand_offs.iter().filter(|hand_off| !hand_off.turn_id.is_empty());
        let refusal = |rule, key: &str, detail| {
            let path = format!("session.agentToAgent.{key}");
            Err(Refusal::new(rules, rule, path.clone(), detail, format!("raise {path}")))
        };
        // What one turn sends to one agent is one exchange, however many messages it takes.
        let same_way = made().filter(|earlier| earlier.from_agent_id == *from && earlier.to_agent_id == *to);
        let earlier_turns = same_way.map(|earlier| &earlier.from_turn_id).filter(|id| **id != asking.id);
        let exchanges = earlier_turns.collect::<std::collections::HashSet<_>>().len();
        if exchanges > limits.max_ping_pong_turns as usize {
            let times = if exchanges == 1 { "once".to_owned() } else { format!("{exchanges} times") };
            return refusal(
                "ping-pong",
                "maxPingPongTurns",
                format!("{from} has already asked {to} {times} for this message"),
            );
        }
        if made().count() >= limits.max_hops as usize {
            return refusal(
                "hops",
                "maxHops",
                format!("this message has already led to {} hand-offs", limits.max_hops),
            );
        }
        Ok(step(rules.document(), "edge", true, self.path.clone(), format!("{from} may hand work to {to}")))
    }
}
