// Locks the job "visits" in the folder that it is given, as Tidemark 0.1 does on Linux.
import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:net';

const hash = (text, encoding) => createHash('sha256').update(text, encoding).digest('hex');
const path = `${realpathSync(process.argv[2])}/visits-${hash('visits', 'utf16le').slice(0, 16)}`;
createServer().listen(`\0tidemark-${hash(path).slice(0, 24)}`, () => console.log('held'));
