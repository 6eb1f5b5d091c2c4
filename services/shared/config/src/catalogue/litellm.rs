//! Reading LiteLLM's public table of models.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use serde_json::Value;

use super::{Listing, PriceTier, Table};
use crate::{Cost, Effort};

pub(super) const CREDIT: &str = "LiteLLM's model_prices_and_context_window.json, by Berri AI, under the MIT licence";

/// Each provider's name in that table, and ours.
const PROVIDERS: [(&str, &str); 15] = [
    ("anthropic", "anthropic"),
    ("azure", "azure"),
    ("bedrock_converse", "bedrock"),
    ("dashscope", "qwen"),
    ("deepseek", "deepseek"),
    ("gemini", "google"),
    ("groq", "groq"),
    ("minimax", "minimax"),
    ("mistral", "mistral"),
    ("moonshot", "moonshot"),
    ("openai", "openai"),
    ("openrouter", "openrouter"),
    ("upstage", "upstage"),
    ("xai", "xai"),
    ("zai", "zai"),
];

impl Table {
    pub const SOURCE_URL: &str =
        "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

    /// This table with the source's models over it. One that the source has dropped stays, so its end stays known.
    pub fn updated(&self, source: &[u8], today: Date) -> Result<Self, String> {
        let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        let rows: BTreeMap<String, Value> =
            serde_json::from_slice(source).map_err(|error| format!("it is not a JSON object of models: {error}"))?;
        let listed: Vec<_> = rows.iter().filter_map(|(key, row)| listing(key, row)).collect();
        if listed.is_empty() {
            return Err("it lists no priced model of any built-in provider".to_owned());
        }
        Ok(Self { date: today, models: self.models.clone().into_iter().chain(listed).collect() })
    }
}

/// Leaves out what an agent can't use, and what has no price.
fn listing(key: &str, row: &Value) -> Option<(String, Listing)> {
    let (theirs, provider) = PROVIDERS.iter().find(|(theirs, _)| row["litellm_provider"] == *theirs)?;
    let id = key.strip_prefix(theirs).and_then(|rest| rest.strip_prefix('/')).unwrap_or(key);
    let is_regional_price = id.contains('/') && !matches!(*provider, "groq" | "openrouter");
    let has = |flag: &str| row[flag] == true;
    let tokens = |field: &str| u32::try_from(row[field].as_u64()?).ok().filter(|&tokens| tokens > 0);
    let max_tokens = match row["mode"].as_str()? {
        _ if is_regional_price || id.starts_with("ft:") => return None,
        "chat" | "responses" if has("supports_function_calling") => tokens("max_output_tokens")?,
        "embedding" => 0,
        _ => return None,
    };
    let mut tiers = tiers(row);
    let cost = cost(row, "").or_else(|| Some(tiers.first()?.cost))?;
    tiers.retain(|tier| tier.above > 0);
    let listing = Listing {
        context_window: tokens("max_input_tokens")?,
        max_tokens,
        cost,
        tiers,
        vision: has("supports_vision"),
        efforts: efforts(provider, id, row),
        adaptive_thinking: has("supports_adaptive_thinking"),
        cache_breakpoints: has("supports_prompt_cache_breakpoint"),
        ends: row["deprecation_date"].as_str().and_then(|date| date.parse().ok()),
    };
    Some((format!("{provider}/{id}"), listing))
}

/// The table prices one token, and we price a million.
fn cost(row: &Value, suffix: &str) -> Option<Cost> {
    let price = |field: &str| {
        let usd = row[format!("{field}{suffix}")].as_f64().filter(|usd| *usd >= 0.0)?;
        Some((usd * 1e12).round() / 1e6)
    };
    Some(Cost {
        input: price("input_cost_per_token")?,
        output: price("output_cost_per_token").unwrap_or_default(),
        cache_read: price("cache_read_input_token_cost"),
        // The table writes zero where a write costs nothing beyond the input's own price.
        cache_write: price("cache_creation_input_token_cost").filter(|usd| *usd > 0.0),
    })
}

/// The table has two forms: a list of ranges, and fields such as `input_cost_per_token_above_200k_tokens`.
fn tiers(row: &Value) -> Vec<PriceTier> {
    let of_range = |tier: &Value| Some(PriceTier { above: tier["range"][0].as_f64()? as u64, cost: cost(tier, "")? });
    let of_field = |field: &String| {
        let suffix = field.strip_prefix("input_cost_per_token")?;
        let thousands: u64 = suffix.strip_prefix("_above_")?.strip_suffix("k_tokens")?.parse().ok()?;
        Some(PriceTier { above: thousands.checked_mul(1000)?, cost: cost(row, suffix)? })
    };
    let ranges = row["tiered_pricing"].as_array().into_iter().flatten().filter_map(of_range);
    let fields = row.as_object().into_iter().flat_map(|fields| fields.keys()).filter_map(of_field);
    let mut tiers: Vec<_> = ranges.chain(fields).collect();
    tiers.sort_by_key(|tier| tier.above);
    tiers
}

fn efforts(provider: &str, id: &str, row: &Value) -> Vec<Effort> {
    use Effort::{High, Low, Max, Medium, Minimal, Off, Xhigh};
    if row["supports_reasoning"] != true {
        return Vec::new();
    }
    let flag = |effort: Effort| row[format!("supports_{}_reasoning_effort", effort.word())].as_bool();
    let all = [Off, Minimal, Low, Medium, High, Xhigh, Max].into_iter();
    let mut efforts: BTreeSet<Effort> = match (row["reasoning_effort_levels"].as_array(), provider) {
        (Some(levels), _) => all.filter(|effort| levels.iter().any(|level| level == effort.word())).collect(),
        (None, "deepseek") => [Off, Low, High, Max].into(),
        // These switch reasoning on or off, and have no levels.
        (None, "moonshot" | "qwen" | "zai") => [Off, High].into(),
        (None, "minimax") => [High].into(),
        (None, _) => all.filter(|&effort| flag(effort).unwrap_or(matches!(effort, Low | Medium | High))).collect(),
    };
    if id.contains("claude") && row["thinking_always_on"] != true {
        efforts.insert(Off);
    }
    efforts.into_iter().collect()
}
