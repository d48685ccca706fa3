function addUp(values) {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum;
}

const values = new Float64Array(1000).fill(0.5);
let total = 0;
for (let round = 0; round < 40000; round++) total += addUp(values);
setTimeout(() => console.log(total), 1);
