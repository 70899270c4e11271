//! Shares a memory budget by need.

/// The most that any one claimant may take, if each takes no more than it needs either. What the small leave goes to
/// the large in equal parts (max-min fairness).
pub fn fair_share(budget: usize, needs: impl IntoIterator<Item = usize>) -> usize {
    let mut needs = Vec::from_iter(needs);
    needs.sort_unstable();
    let mut left = budget;
    for (served, &need) in needs.iter().enumerate() {
        let waiting = needs.len() - served;
        if need >= left / waiting || waiting == 1 {
            return left / waiting;
        }
        left -= need;
    }
    budget
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_is_the_largest_that_keeps_the_budget() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let needs = Vec::from_iter((0..random.usize(1..6)).map(|_| 1 << random.u32(..12)));
            let (budget, largest) = (random.usize(..4000), *needs.iter().max().unwrap());
            let taken = |share: usize| needs.iter().map(|&need| need.min(share)).sum::<usize>();
            let share = fair_share(budget, needs.clone());
            assert!(taken(share) <= budget && (share >= largest || taken(share + 1) > budget), "{needs:?} of {budget}");
        }
        assert_eq!(fair_share(1000, [10, usize::MAX]), 990);
    }
}
