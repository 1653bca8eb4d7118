// The history's filters. The address holds moments, and the form shows them as the reader's days.

const form = document.getElementById("filters");

// `until` is the first moment after its day.
for (const [name, daysLater] of [["since", 0], ["until", 1]]) {
  const [day, moment] = [document.getElementById(`day-${name}`), form.elements[name]];
  const shown = new Date(Date.parse(moment.value) - daysLater);
  if (!Number.isNaN(shown.getTime())) day.valueAsNumber = Date.UTC(shown.getFullYear(), shown.getMonth(), shown.getDate());
  day.addEventListener("change", () => {
    const midnight = new Date(`${day.value}T00:00`);
    midnight.setDate(midnight.getDate() + daysLater);
    moment.value = Number.isNaN(midnight.getTime()) ? "" : midnight.toISOString();
  });
}
