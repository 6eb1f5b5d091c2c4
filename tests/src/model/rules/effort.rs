//! The settings of thinking and sampling that a model does not take. Where no other source is named, the levels are
//! those of litellm's model table.

use serde_json::Value;

use super::{is_among, is_claude, is_openai};
use crate::model::errors::{Refusal, Verdict, refuse_unless};
use crate::model::gemini::field;
use crate::model::wire::{Wire, string};
use crate::model::{ModelRequest, family};

pub fn check(wire: Wire, request: &ModelRequest) -> Verdict {
    let (body, model) = (&request.body, request.model.as_str());
    let effort = if wire == Wire::Responses { &body["reasoning"]["effort"] } else { &body["reasoning_effort"] };
    let effort = effort.as_str();
    match (request.provider.as_str(), wire) {
        (_, Wire::Messages) if is_claude(request) => claude(request),
        (_, Wire::Messages | Wire::Ollama) => Ok(()),
        (_, Wire::Gemini) => gemini(model, field(field(body, "generationConfig"), "thinkingConfig")),
        _ if is_openai(request) => openai(wire, request, effort),
        ("xai", _) => xai(model, effort),
        ("zai", _) => zai(request, effort),
        ("mistral", _) => mistral(model, effort),
        // The levels are in the Groq SDK's note on `reasoning_effort`.
        ("groq", _) if model.contains("gpt-oss") => among(effort, "low medium high"),
        ("groq", _) if model.contains("qwen3-") || model.contains("qwen3.6") => among(effort, "none default"),
        ("groq", _) => among(effort, "none default low medium high"),
        // The levels are those of the OpenRouter SDK's `ChatRequestEffort`.
        ("openrouter", _) => {
            among(body["reasoning"]["effort"].as_str().or(effort), "none minimal low medium high xhigh max")
        }
        // A Kimi that thinks takes no other temperature (litellm's provider code).
        ("moonshot", _)
            if family::version(model, "kimi-k") >= Some((2, 5)) && body["thinking"]["type"] != "disabled" =>
        {
            refuse_unless(has_usual_temperature(body), "invalid temperature: only 1 is allowed for this model")
        }
        _ => Ok(()),
    }
}

fn among(effort: Option<&str>, levels: &str) -> Verdict {
    let Some(effort) = effort.filter(|effort| !is_among(effort, levels)) else { return Ok(()) };
    let message =
        format!("Unsupported value: the effort '{effort}' is not supported with this model. It takes: {levels}.");
    Err(Refusal::new(message).code("unsupported_value"))
}

fn has_usual_temperature(body: &Value) -> bool {
    body["temperature"].as_f64().is_none_or(|temperature| temperature == 1.0)
}

pub fn is_openai_reasoner(model: &str) -> bool {
    family::version(model, "gpt-") >= Some((5, 0)) || ["o1", "o3", "o4"].iter().any(|it| model.starts_with(it))
}

fn openai(wire: Wire, request: &ModelRequest, effort: Option<&str>) -> Verdict {
    let model = request.model.as_str();
    let version = family::version(model, "gpt-");
    let levels = match version {
        None if is_openai_reasoner(model) => "low medium high",
        // An Azure deployment may have any name, which says nothing of its model.
        None => return Ok(()),
        Some((..5, _)) => {
            return refuse_unless(effort.is_none(), "Unsupported parameter: this model takes no reasoning effort.");
        }
        Some(_) if model.ends_with("-pro") => "medium high xhigh",
        Some((5, 0)) => "minimal low medium high",
        Some((5, 1)) => "none low medium high",
        // On chat completions the API itself lists these for GPT-5.6 (livekit/agents#7169).
        Some((5, minor)) if minor < 6 || wire == Wire::Chat => "none low medium high xhigh",
        Some(version) if model.contains("astra") || (model.contains("sol") && version >= (6, 1)) => {
            "low medium high xhigh max"
        }
        Some(_) => "none low medium high xhigh max",
    };
    among(effort, levels)?;
    // A model that reasons takes no temperature (ItzCrazyKns/Vane#1173), and 5.1 to 5.4 do not reason by default.
    let reasons = effort.map_or(!matches!(version, Some((5, 1..=4))), |effort| effort != "none");
    refuse_unless(
        !reasons || has_usual_temperature(&request.body),
        "Unsupported parameter: 'temperature' is not supported with this model.",
    )
}

/// Which type of thinking each model takes is on platform.claude.com, in "Troubleshooting thinking" and "What's new
/// in Claude Opus 5.5".
fn claude(request: &ModelRequest) -> Verdict {
    let (body, model) = (&request.body, request.model.as_str());
    let Some(version) = family::claude(model) else { return Ok(()) };
    let (thinking, effort) = (&body["thinking"], body["output_config"]["effort"].as_str());
    let is_haiku = model.contains("haiku");
    let always_thinks = model.contains("fable") || model.contains("mythos") || (version >= (5, 5) && !is_haiku);
    let must_think = version >= (5, 0) && !model.contains("sonnet") && matches!(effort, Some("xhigh" | "max"));
    let kind = string(&thinking["type"]);
    let is_taken = match kind.as_str() {
        "" => thinking.is_null(),
        "enabled" => version < (4, 7),
        "adaptive" => version >= (4, 6),
        "disabled" => !always_thinks && !must_think,
        "between_tools" => model.contains("sonnet") && version >= (5, 5),
        _ => false,
    };
    refuse_unless(is_taken, format!("\"thinking.type.{kind}\" is not supported for this model."))?;
    let (max_tokens, budget) = (request.max_tokens.unwrap_or(0), thinking["budget_tokens"].as_u64());
    refuse_unless(
        if kind == "enabled" {
            budget.is_some_and(|budget| (1024..max_tokens).contains(&budget))
        } else {
            budget.is_none()
        },
        "thinking.budget_tokens goes with type enabled, and must be at least 1024 and less than max_tokens",
    )?;
    let levels = match version {
        (4, 5) if model.contains("opus") => "low medium high",
        (4, 6) => "low medium high max",
        _ if version > (4, 6) => "low medium high xhigh max",
        _ => "",
    };
    among(effort, levels)?;
    let longest = if version >= (4, 6) { 128_000 } else { 64_000 };
    refuse_unless(
        max_tokens <= longest,
        format!("max_tokens: {max_tokens} > {longest}, which is the maximum allowed"),
    )?;
    let is_forced = matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool"));
    refuse_unless(!is_forced || version < (5, 1) || is_haiku, "tool_choice: forced tool use is not supported")?;
    let is_sampled = !has_usual_temperature(body) || body.get("top_k").is_some();
    refuse_unless(!is_sampled || version < (4, 7), "`temperature` and `top_k` are not supported for this model.")
}

fn gemini(model: &str, config: &Value) -> Verdict {
    let (Some(version), Some(level)) = (family::gemini(model), field(config, "thinkingLevel").as_str()) else {
        return Ok(());
    };
    refuse_unless(field(config, "thinkingBudget").is_null(), "Only one of thinking budget and level may be set.")?;
    let levels = match version {
        _ if version < (3, 0) => "",
        (4.., _) => "low medium high xhigh",
        _ if model.contains("pro") || version >= (3, 7) => "low medium high",
        _ => "minimal low medium high",
    };
    refuse_unless(
        is_among(&level.to_lowercase(), levels),
        format!("Thinking level {level} is not supported for this model."),
    )
}

/// The levels are in docs.x.ai's page on reasoning, as enricoros/big-AGI#1104 and mnfst/modelparams.dev#330 quote it.
/// The other models refuse the parameter itself (chenyme/grok2api#814).
fn xai(model: &str, effort: Option<&str>) -> Verdict {
    match family::version(model, "grok-") {
        _ if model.contains("multi-agent") => among(effort, "low medium high xhigh"),
        Some((4, 0 | 1 | 20)) => {
            refuse_unless(effort.is_none(), format!("Model {model} does not support parameter reasoningEffort."))
        }
        Some((4, 3)) => among(effort, "none low medium high"),
        Some((4, 5)) => among(effort, "low medium high"),
        Some((4, 6..)) => among(effort, "low medium high xhigh"),
        _ => Ok(()),
    }
}

/// GLM always thinks from 5.3 on, at one of three levels (NousResearch/hermes-agent#97286).
fn zai(request: &ModelRequest, effort: Option<&str>) -> Verdict {
    let is_taken = request.body["thinking"]["type"] != "disabled" && among(effort, "low high max").is_ok();
    refuse_unless(
        is_taken || family::version(&request.model, "glm-") < Some((5, 3)),
        "This model always engages in thinking and cannot be disabled; please use low, high, or max",
    )
    .map_err(|refusal| refusal.code("1210"))
}

/// Other levels than a model's own get a 400 (osaurus-ai/osaurus#1804).
fn mistral(model: &str, effort: Option<&str>) -> Verdict {
    let is = |names: &str| names.split(' ').any(|name| model.starts_with(name));
    if is("ministral codestral devstral mistral-large-3 mistral-large-2 mistral-medium-25") {
        refuse_unless(effort.is_none(), "reasoning_effort is not enabled for this model").map_err(|it| it.code("3051"))
    } else if is("mistral-small mistral-medium") {
        among(effort, "none high")
    } else if is("mistral-large") {
        among(effort, "low medium high")
    } else {
        Ok(())
    }
}
