// Three quarters of its time are in heavy().
function heavy(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum += Math.sqrt(i) * (i % 7);
  return sum;
}

function light(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum += Math.sqrt(i) * (i % 7);
  return sum;
}

let total = 0;
for (const end = Date.now() + 1000; Date.now() < end;) total += heavy(300000) + light(100000);
console.log(total > 0, process.env.NODE_OPTIONS);
