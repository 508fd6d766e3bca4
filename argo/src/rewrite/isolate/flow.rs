//! Which points of a directed graph can be reached from which, for many starts at once.
//!
//! Each question is one bit of a word, so a single sweep over the graph answers a whole batch.

use std::collections::HashMap;
use std::hash::Hash;

use crate::rewrite::budget::Budget;
use crate::rewrite::refusal::Refusal;

/// Bit `n` is set where the `n`th question's starts lead.
type Marks = u128;

/// The most questions in one batch.
pub(super) const BATCH_SIZE: usize = Marks::BITS as usize;
/// Following an edge is far quicker than a step of the budget.
const EDGES_PER_STEP: usize = 8;

/// A graph that is being put together.
pub(super) struct Edges<Point> {
    numbers: HashMap<Point, usize>,
    /// By a point's number.
    successors: Vec<Vec<usize>>,
}

/// A finished graph.
pub(super) struct Flow<Point> {
    numbers: HashMap<Point, usize>,
    /// Cycles aside, an edge comes after all that lead to it.
    edges: Vec<Edge>,
}

struct Edge {
    from: usize,
    to: usize,
}

/// The answers to one batch of questions.
pub(super) struct Reached<'a, Point> {
    numbers: &'a HashMap<Point, usize>,
    marks: Vec<Marks>,
}

impl<Point: Eq + Hash> Edges<Point> {
    pub fn new() -> Self {
        Self {
            numbers: HashMap::new(),
            successors: Vec::new(),
        }
    }

    pub fn add(&mut self, from: Point, to: Point) {
        let from = self.number(from);
        let to = self.number(to);
        self.successors[from].push(to);
    }

    fn number(&mut self, point: Point) -> usize {
        *self.numbers.entry(point).or_insert_with(|| {
            self.successors.push(Vec::new());
            self.successors.len() - 1
        })
    }

    pub fn finish(self) -> Flow<Point> {
        let mut edges = Vec::new();
        for from in self.successors_first().into_iter().rev() {
            edges.extend(self.successors[from].iter().map(|&to| Edge { from, to }));
        }
        Flow {
            numbers: self.numbers,
            edges,
        }
    }

    /// Lists the points as a depth-first search leaves them. A chain can be too long for recursion.
    fn successors_first(&self) -> Vec<usize> {
        let mut unfollowed: Vec<_> = self.successors.iter().map(|list| list.iter()).collect();
        let mut is_seen = vec![false; unfollowed.len()];
        let mut order = Vec::new();
        for root in 0..unfollowed.len() {
            if is_seen[root] {
                continue;
            }
            is_seen[root] = true;
            let mut path = vec![root];
            while let Some(&point) = path.last() {
                match unfollowed[point].find(|next| !is_seen[**next]) {
                    Some(&next) => {
                        is_seen[next] = true;
                        path.push(next);
                    }
                    None => order.extend(path.pop()),
                }
            }
        }
        order
    }
}

impl<Point: Eq + Hash> Flow<Point> {
    /// Finds where each question's starts lead. There are at most [`BATCH_SIZE`] questions.
    pub fn reach(
        &self,
        questions: &[Vec<Point>],
        budget: &Budget,
    ) -> Result<Reached<'_, Point>, Refusal> {
        let mut marks: Vec<Marks> = vec![0; self.numbers.len()];
        let mut has_changed = false;
        for (question, starts) in questions.iter().enumerate() {
            for number in starts.iter().filter_map(|start| self.numbers.get(start)) {
                marks[*number] |= 1 << question;
                has_changed = true;
            }
        }
        // Only a cycle makes a second sweep change anything.
        while has_changed {
            budget.spend(self.edges.len() / EDGES_PER_STEP)?;
            has_changed = false;
            for edge in &self.edges {
                let merged = marks[edge.to] | marks[edge.from];
                has_changed |= merged != marks[edge.to];
                marks[edge.to] = merged;
            }
        }
        Ok(Reached {
            numbers: &self.numbers,
            marks,
        })
    }
}

impl<Point: Eq + Hash> Reached<'_, Point> {
    /// Whether a point is one of a question's starts, or can be reached from one.
    pub fn includes(&self, question: usize, point: &Point) -> bool {
        match self.numbers.get(point) {
            Some(number) => self.marks[*number] & (1 << question) != 0,
            None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const POINTS: u8 = 12;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_batch_finds_what_a_search_from_each_start_would(
            pairs in prop::collection::vec((0..POINTS, 0..POINTS), 0..24),
        ) {
            let mut edges = Edges::new();
            for point in 0..POINTS {
                edges.add(point, point);
            }
            for (from, to) in &pairs {
                edges.add(*from, *to);
            }
            let flow = edges.finish();
            let starts = (0..POINTS).cycle().take(BATCH_SIZE);
            let questions: Vec<Vec<u8>> = starts.map(|start| vec![start]).collect();
            let reached = flow.reach(&questions, &Budget::new()).unwrap();
            for (question, starts) in questions.iter().enumerate() {
                let mut expected = starts.clone();
                while let Some((_, to)) = pairs
                    .iter()
                    .find(|(from, to)| expected.contains(from) && !expected.contains(to))
                {
                    expected.push(*to);
                }
                for point in 0..POINTS {
                    prop_assert_eq!(reached.includes(question, &point), expected.contains(&point));
                }
            }
        }
    }
}
