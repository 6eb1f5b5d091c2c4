//! What tokens cost. Dollars for a million tokens are also millionths of a dollar for one.

use guildhall_config::Cost;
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
    pub fn priced(self, cost: &Cost) -> Usage {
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
        }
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
}
