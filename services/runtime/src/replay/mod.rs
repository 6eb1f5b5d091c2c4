//! Asking a past turn again, of another model or persona, and comparing the two.
//!
//! A replay holds no lease and has no journal, so the tool service would run nothing for it. All that it stores is
//! what it spends.

mod comparison;
pub mod latest;
mod recording;
mod rerun;
mod rewind;
mod scene;

use std::collections::HashMap;

use guildhall_proto::common::Turn;
use guildhall_proto::runtime::{Preferences, ReplayTurnRequest, ReplayTurnResponse};
use tonic::Status;

use self::scene::Scene;
use crate::Runtime;
use crate::models::Chain;
use crate::preparation::Preparation;

/// The other prompt files are notes, which belong to one audience.
const PERSONA_FILES: [&str; 3] = ["SOUL.md", "AGENTS.md", "IDENTITY.md"];
const MAX_PERSONA_BYTES: usize = 256 * 1024;

/// A fault of the request, which any other turn would meet too, is INVALID_ARGUMENT.
pub async fn run(runtime: &Runtime, request: ReplayTurnRequest) -> Result<ReplayTurnResponse, Status> {
    let ReplayTurnRequest { turn_id, model, persona } = request;
    check_persona(&persona)?;
    let snapshot = runtime.feed.current();
    let mut scene = Scene::load(&runtime.store, snapshot.config(), &turn_id).await?;
    let agent = snapshot.config().agent(&scene.turn.agent_id).ok_or_else(|| {
        Status::failed_precondition(format!("its agent {} is no longer in the config", scene.turn.agent_id))
    })?;
    let turn = &Turn { model: if model.is_empty() { scene.turn.model.clone() } else { model }, ..scene.turn.clone() };
    let chain = &Chain::for_turn(&snapshot, agent, turn, &Preferences::default());
    if chain.first().is_none() {
        let problems: Vec<String> = chain.problems().iter().map(ToString::to_string).collect();
        return Err(Status::invalid_argument(format!("no model can be asked: {}", problems.join("; "))));
    }
    if chain.is_demo() && !persona.is_empty() {
        return Err(Status::invalid_argument("the demo model is given no persona; name another model"));
    }
    let preparation = Preparation { runtime, snapshot: &snapshot, agent, turn, audience: &scene.audience, chain };
    let mut replayed = rerun::run(&preparation, &scene, persona).await?;
    scene.caveats.append(&mut replayed.caveats);
    Ok(comparison::of(scene, replayed))
}

fn check_persona(persona: &HashMap<String, String>) -> Result<(), Status> {
    for (name, text) in persona {
        if !PERSONA_FILES.contains(&name.as_str()) {
            return Err(Status::invalid_argument(format!("a persona is one of {}", PERSONA_FILES.join(", "))));
        }
        if text.len() > MAX_PERSONA_BYTES {
            return Err(Status::invalid_argument(format!("the text for {name} is over 256 KiB; shorten it")));
        }
    }
    Ok(())
}
