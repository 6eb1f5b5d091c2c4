//! What tokens cost. A price in dollars per million tokens is the same number in millionths of a dollar per token.

use guildhall_config::catalogue::{Dialect, PriceSource};
use guildhall_config::{Cost, ResolvedModel};
use guildhall_proto::common::Usage;

/// A call's tokens, as its provider counted them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tokens {
    /// All that were sent, the two kinds below included.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    fn priced(self, cost: &Cost) -> Usage {
        let fresh = self.input.saturating_sub(self.cache_read + self.cache_write);
        let micro_usd = fresh as f64 * cost.input
            + self.cache_read as f64 * cost.cache_read.unwrap_or(cost.input)
            + self.cache_write as f64 * cost.cache_write.unwrap_or(cost.input)
            + self.output as f64 * cost.output;
        Usage {
            input_tokens: self.input,
            output_tokens: self.output,
            cached_tokens: self.cache_read,
            micro_usd: micro_usd.ceil() as u64,
            guessed_micro_usd: 0,
        }
    }
}

/// What a call costs. `counted` is what its provider said, and `estimate` is used where it said nothing.
pub fn price(model: &ResolvedModel, counted: Tokens, reported_usd: Option<f64>, estimate: Tokens) -> Usage {
    let or_estimate = |count, estimate| if count > 0 { count } else { estimate };
    let (input, output) = (or_estimate(counted.input, estimate.input), or_estimate(counted.output, estimate.output));
    let usage = Tokens { input, output, ..counted }.priced(model.cost_at(input));
    let takes_report = match model.price_source {
        PriceSource::Declared => false,
        PriceSource::Listed => matches!(model.dialect, Dialect::OpenRouter | Dialect::Xai),
        PriceSource::Free | PriceSource::Guessed => true,
    };
    let is_guess = model.price_source == PriceSource::Guessed || (input, output) != (counted.input, counted.output);
    match reported_usd.filter(|_| takes_report) {
        Some(usd) => Usage { micro_usd: (usd * 1e6).round() as u64, ..usage },
        None if is_guess => Usage { guessed_micro_usd: usage.micro_usd, ..usage },
        None => usage,
    }
}

/// The most that one input token can cost.
pub fn input_ceiling(cost: &Cost) -> f64 {
    [cost.cache_read, cost.cache_write].into_iter().flatten().fold(cost.input, f64::max)
}

pub fn add_usage(total: &mut Usage, more: &Usage) {
    total.input_tokens += more.input_tokens;
    total.output_tokens += more.output_tokens;
    total.cached_tokens += more.cached_tokens;
    total.micro_usd += more.micro_usd;
    total.guessed_micro_usd += more.guessed_micro_usd;
}

/// `$2.00`, `$0.0042`.
pub fn dollars(micro_usd: u64) -> String {
    let places = if micro_usd.is_multiple_of(10_000) || micro_usd >= 1_000_000 { 2 } else { 4 };
    format!("${:.places$}", micro_usd as f64 / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_have_their_own_prices() {
        let cost = Cost { input: 3.0, output: 15.0, cache_read: Some(0.25), cache_write: Some(3.75) };
        let tokens = Tokens { input: 1_300, cache_read: 1_000, cache_write: 200, output: 10 };
        assert_eq!(tokens.priced(&cost).micro_usd, 300 + 250 + 750 + 150);
        assert_eq!(input_ceiling(&cost), 3.75);
    }

    #[test]
    fn a_long_request_is_priced_whole_at_its_tier() {
        let cost = |input| Cost { input, ..Cost::default() };
        let tiers = vec![guildhall_config::catalogue::PriceTier { above: 1_000, cost: cost(2.0) }];
        let model = ResolvedModel { cost: cost(1.0), tiers, ..ResolvedModel::default() };
        let of = |input| price(&model, Tokens { input, ..Tokens::default() }, None, Tokens::default()).micro_usd;
        assert_eq!([of(1_000), of(1_001)], [1_000, 2_002]);
    }
}
