//! Which of `chat`'s words name the agent, and which are the message.

use guildhall_config::nearest;
use guildhall_proto::gateway::ChatAgent;

use crate::Failure;

/// A lone word that could be an agent's name is never taken for a message, so that a slip in it can't pass unnoticed.
pub fn choose(
    agents: &[ChatAgent],
    first: Option<String>,
    second: Option<String>,
) -> Result<(&ChatAgent, Option<String>), Failure> {
    let ids = || agents.iter().map(|agent| agent.id.as_str()).collect::<Vec<_>>().join(", ");
    let usual = agents.iter().find(|agent| agent.is_default);
    if agents.is_empty() {
        return Err(Failure::refused("there is no agent yet; `guildhall setup` makes one"));
    }
    if let Some(word) = &first {
        if let Some(agent) = named(agents, word) {
            return Ok((agent, second));
        }
        let names = agents.iter().flat_map(|agent| [&agent.id, &agent.name]);
        let is_a_message = second.is_none() && (word.starts_with('/') || word.contains(char::is_whitespace));
        let near = nearest(word, names).filter(|_| !is_a_message);
        let is_like_an_id = word.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        if second.is_some() || is_like_an_id || near.is_some() {
            let remedy = match (near.and_then(|name| named(agents, name)), usual) {
                (Some(agent), _) => format!(" Did you mean {:?}?", agent.id),
                (None, Some(usual)) => format!(" To send it as a message: guildhall chat {} \"…\"", usual.id),
                (None, None) => String::new(),
            };
            return Err(Failure::refused(format!("there is no agent {word:?}. The agents are: {}.{remedy}", ids())));
        }
    }
    let usual = usual.ok_or_else(|| {
        Failure::refused(format!(
            "no agent is the default. Name one of {}, or give one `default: true` in agents.list",
            ids()
        ))
    })?;
    Ok((usual, first))
}

fn named<'a>(agents: &'a [ChatAgent], word: &str) -> Option<&'a ChatAgent> {
    let is_word = |name: &str| name.to_lowercase() == word.to_lowercase();
    agents.iter().find(|agent| is_word(&agent.id)).or_else(|| agents.iter().find(|agent| is_word(&agent.name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(words: &[&str], has_default: bool) -> Option<String> {
        let agent = |id: &str, name: &str, is_default| ChatAgent { id: id.into(), name: name.into(), is_default };
        let agents = [agent("writer", "글쓴이", false), agent("assistant", "Ada", has_default)];
        let word = |place: usize| words.get(place).map(|word| (*word).to_owned());
        let (agent, message) = choose(&agents, word(0), word(1)).ok()?;
        Some(format!("{}: {}", agent.id, message.unwrap_or_default()))
    }

    #[test]
    fn only_what_can_be_no_name_goes_to_the_default_agent() {
        assert_eq!(chosen(&[], true).unwrap(), "assistant: ");
        assert_eq!(chosen(&["글쓴이", "hi"], false).unwrap(), "writer: hi");
        for message in ["hello there", "안녕", "/status", "why?"] {
            assert_eq!(chosen(&[message], true).unwrap(), format!("assistant: {message}"));
            assert_eq!(chosen(&[message], false), None);
        }
        for slip in [&["writr"][..], &["nobody"], &["글쓴아"], &["@writer"], &["hello there", "hi"]] {
            assert_eq!(chosen(slip, true), None, "{slip:?}");
        }
    }
}
