//! How many replicas each of a Deployment's sets gets.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/deployment/rolling.go` and
//! `k8s.io/kubernetes/pkg/controller/deployment/sync.go`.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::Value;

use super::{DESIRED, MOST, Rollout, annotation};
use crate::controllers::conditions::scaled;
use crate::controllers::context::{Context, Result};
use crate::controllers::object::{Object, POD};
use crate::controllers::workload;
use crate::meta::json::Json;

pub(super) fn size(set: &Object) -> i64 {
    set.spec().int("replicas")
}

fn available(set: &Object) -> i64 {
    set.status().int("availableReplicas")
}

impl Rollout<'_> {
    pub(super) fn total_size(&self) -> i64 {
        self.sets().map(|set| size(set)).sum()
    }

    fn is_rolling(&self) -> bool {
        self.spec["strategy"]["type"] == "RollingUpdate"
    }

    fn surge(&self) -> i64 {
        scaled(
            &self.spec["strategy"]["rollingUpdate"]["maxSurge"],
            self.replicas,
            true,
        )
    }

    pub(super) fn least_available(&self) -> i64 {
        let unavailable = scaled(
            &self.spec["strategy"]["rollingUpdate"]["maxUnavailable"],
            self.replicas,
            false,
        );
        let stuck = self.is_rolling() && unavailable == 0 && self.surge() == 0;
        (self.replicas - if stuck { 1 } else { unavailable }).max(0)
    }

    pub(super) fn note_size(&self, annotations: &mut Value) {
        annotations[DESIRED] = self.replicas.to_string().into();
        annotations[MOST] = (self.replicas + self.surge()).to_string().into();
    }

    /// The size that the new set may grow to from `current`.
    pub(super) fn next_size(&self, current: i64) -> i64 {
        if !self.is_rolling() {
            return self.replicas;
        }
        let room = (self.replicas + self.surge() - self.total_size()).max(0);
        (current + room).min(self.replicas)
    }

    fn resize(&mut self, cx: &mut Context, set: &Object, replicas: i64) -> Result {
        let noted = annotation(set, DESIRED) == Some(self.replicas)
            && annotation(set, MOST) == Some(self.replicas + self.surge());
        if size(set) == replicas && noted {
            return Ok(());
        }
        let resized = cx.update(set, |set| {
            set["spec"]["replicas"] = replicas.into();
            self.note_size(&mut set["metadata"]["annotations"]);
        })?;
        if let Some(slot) = self
            .old
            .iter_mut()
            .chain(&mut self.new)
            .find(|slot| slot.key == resized.key)
        {
            *slot = resized;
        }
        Ok(())
    }

    fn active(&self) -> Vec<Arc<Object>> {
        self.sets().filter(|set| size(set) > 0).cloned().collect()
    }

    fn active_old(&self) -> Vec<Arc<Object>> {
        self.old
            .iter()
            .filter(|set| size(set) > 0)
            .cloned()
            .collect()
    }

    pub(super) fn was_rescaled(&self) -> bool {
        self.active()
            .iter()
            .any(|set| annotation(set, DESIRED).is_some_and(|desired| desired != self.replicas))
    }

    /// Follows a change of `replicas` without moving the rollout on.
    pub(super) fn rescale(&mut self, cx: &mut Context) -> Result {
        let active = self.active();
        if active.len() <= 1 {
            let only = active
                .first()
                .or(self.new.as_ref())
                .or(self.old.last())
                .cloned();
            let only = only.filter(|set| size(set) != self.replicas || self.was_rescaled());
            return only.map_or(Ok(()), |set| self.resize(cx, &set, self.replicas));
        }
        let saturated = self.new.as_ref().is_some_and(|set| {
            [
                size(set),
                available(set),
                annotation(set, DESIRED).unwrap_or(-1),
            ] == [self.replicas; 3]
        });
        if saturated {
            return self
                .active_old()
                .iter()
                .try_for_each(|set| self.resize(cx, set, 0));
        }
        if self.is_rolling() {
            self.scale_proportionally(cx, active)
        } else {
            Ok(())
        }
    }

    /// Spreads a change of size over several sets in proportion. The largest takes what rounding
    /// leaves.
    fn scale_proportionally(&mut self, cx: &mut Context, mut sets: Vec<Arc<Object>>) -> Result {
        let allowed = if self.replicas > 0 {
            self.replicas + self.surge()
        } else {
            0
        };
        let mut left = allowed - self.total_size();
        let growing = left > 0;
        if growing {
            sets.reverse();
        }
        sets.sort_by_key(|set| Reverse(size(set)));
        let mut sizes = Vec::new();
        for set in &sets {
            let before = annotation(set, MOST)
                .unwrap_or(self.status.int("replicas"))
                .max(1);
            let fair =
                (size(set) as f64 * allowed as f64 / before as f64).round() as i64 - size(set);
            let share = match left {
                0 => 0,
                _ if growing => fair.min(left),
                _ => fair.max(left),
            };
            sizes.push(size(set) + share);
            left -= share;
        }
        sizes[0] = (sizes[0] + left).max(0);
        sets.iter()
            .zip(sizes)
            .try_for_each(|(set, size)| self.resize(cx, set, size))
    }

    pub(super) fn recreate(&mut self, cx: &mut Context) -> Result {
        let standing = self.active_old();
        standing
            .iter()
            .try_for_each(|set| self.resize(cx, set, 0))?;
        let has_pods = |set: &Arc<Object>| {
            set.status().int("replicas") > 0
                || workload::controlled(cx, set, &POD)
                    .iter()
                    .any(|it| !it.pod.finished())
        };
        if !standing.is_empty() || self.old.iter().any(has_pods) {
            return Ok(());
        }
        let new = self.ensure_new_set(cx)?;
        if size(&new) == self.replicas {
            Ok(())
        } else {
            self.resize(cx, &new, self.replicas)
        }
    }

    pub(super) fn roll(&mut self, cx: &mut Context) -> Result {
        let new = self.ensure_new_set(cx)?;
        let next = self.next_size(size(&new));
        if next != size(&new) {
            return self.resize(cx, &new, next);
        }
        // Unavailable old pods go first, since losing them costs nothing.
        let mut spare = self.total_size() - self.least_available() - (size(&new) - available(&new));
        if spare <= 0 {
            return Ok(());
        }
        for set in self.active_old() {
            let cut = spare.min(size(&set) - available(&set));
            if cut > 0 {
                self.resize(cx, &set, size(&set) - cut)?;
                spare -= cut;
            }
        }
        let mut spare = self.sets().map(|set| available(set)).sum::<i64>() - self.least_available();
        for set in self.active_old() {
            let cut = spare.min(size(&set));
            if cut > 0 {
                self.resize(cx, &set, size(&set) - cut)?;
                spare -= cut;
            }
        }
        Ok(())
    }
}
