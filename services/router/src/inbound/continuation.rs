//! `/continue`: letting a turn that stopped at a limit go on.

use guildhall_config::Config;
use guildhall_proto::common::{Continuation, Decided, Turn};
use guildhall_store::{Commit, Store, StoreError, pause_code};

/// More than any turn needs. A larger amount is probably a typing mistake.
const MAX_USD: f64 = 1_000.0;

/// What follows `/continue`: a pause's code, an amount, both or neither.
#[derive(Debug, Default, PartialEq)]
struct Arguments {
    code: Option<String>,
    micro_usd: Option<u64>,
}

impl Arguments {
    fn parse(arguments: &str) -> Option<Self> {
        let mut parsed = Self::default();
        for word in arguments.split_whitespace() {
            let is_repeat = match word.trim_matches('$').parse::<f64>() {
                Ok(usd) if usd > 0.0 && usd <= MAX_USD => {
                    parsed.micro_usd.replace((usd * 1e6).round() as u64).is_some()
                }
                Ok(_) => return None,
                Err(_) => parsed.code.replace(word.to_ascii_uppercase()).is_some(),
            };
            if is_repeat {
                return None;
            }
        }
        Some(parsed)
    }
}

/// The turn that goes on, in place of the command's own. `None` if there is no such pause.
///
/// It has the stopped turn's sender, place and tools: the owner gives it money, and none of their own rights.
pub(super) async fn resume(
    store: &Store,
    config: &Config,
    commit: &mut Commit,
    command: &Turn,
) -> Result<Option<Turn>, StoreError> {
    let Some(Arguments { code, micro_usd }) = Arguments::parse(&command.text) else { return Ok(None) };
    let Some(paused) = store.paused_turn(&code.unwrap_or_else(|| pause_code(command))).await? else { return Ok(None) };
    let Some(agent) = config.agent(&paused.turn.agent_id) else { return Ok(None) };
    let micro_usd = micro_usd.unwrap_or(config.budget(agent).micro_usd_to_continue());
    commit.lift_pause(&paused, micro_usd).settle_buttons(&paused.turn, &pause_code(&paused.turn), Decided::Continued);

    let mut turn = paused.turn;
    turn.continuation = Some(Continuation { turn_id: std::mem::replace(&mut turn.id, command.id.clone()), micro_usd });
    (turn.config_version, turn.create_time) = (command.config_version, command.create_time);
    turn.command.clear();
    // It begins a chain of its own, with the budget that it was just given.
    turn.lineage.iter_mut().for_each(|lineage| lineage.turns.clear());
    turn.cause.iter_mut().for_each(|cause| cause.budget_turn_id.clear());
    turn.api.iter_mut().for_each(|api| api.stream = command.api.as_ref().is_some_and(|api| api.stream));
    Ok(Some(turn))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_and_a_code_may_each_be_left_out() {
        let parsed = |code: Option<&str>, micro_usd| Some(Arguments { code: code.map(str::to_owned), micro_usd });
        assert_eq!(Arguments::parse(""), parsed(None, None));
        assert_eq!(Arguments::parse("$0.5"), parsed(None, Some(500_000)));
        assert_eq!(Arguments::parse("p12e4 5"), parsed(Some("P12E4"), Some(5_000_000)));
        assert_eq!(["-1", "NaN", "1e9", "1 2", "the story"].map(Arguments::parse), [const { None }; 5]);
    }
}
