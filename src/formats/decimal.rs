//! Numbers as people and spreadsheets write them: with a decimal point or a decimal comma.

/// A whole word as one number, so a comma in it is the decimal mark. A typographic minus counts as a minus.
pub fn parse(word: &str) -> Option<f64> {
    let word = word.trim();
    let with_point =
        || word.bytes().map(|byte| if byte == b',' { b'.' } else { byte }).collect::<smallvec::SmallVec<[u8; 32]>>();
    let with_minus = || word.replace(',', ".").replace('−', "-");
    fast_float2::parse(word)
        .or_else(|_| fast_float2::parse(with_point()))
        .or_else(|_| fast_float2::parse(with_minus()))
        .ok()
}

/// Whether its comma could as well be setting off thousands, as in `1,250`. `0,250` and `1234,500` can't be that.
pub fn could_be_thousands(word: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    word.trim().trim_start_matches(['-', '−', '+']).split_once(',').is_some_and(|(head, tail)| {
        (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3 && digits(head) && digits(tail)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_mark_reads_alike_and_only_thousands_are_doubted() {
        for (word, value) in [("1.5", 1.5), (" 1,5", 1.5), (",5", 0.5), ("−2,5e3", -2500.0), ("+7", 7.0)] {
            assert_eq!(parse(word), Some(value), "{word}");
        }
        assert_eq!(["1,2,3", "1.000,5", "", "m"].map(parse), [None; 4]);
        assert!(["1,250", "-999,000"].into_iter().all(could_be_thousands));
        assert!(!["0,250", "1234,500", "1,25", "1.250", ",250", "1,5e3"].into_iter().any(could_be_thousands));
    }
}
