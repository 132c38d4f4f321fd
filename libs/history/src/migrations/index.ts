import { AddAccountability } from './add-accountability';
import { AddAlreadyRan } from './add-already-ran';
import { AddAttention } from './add-attention';
import { AddChats } from './add-chats';
import { AddCustomers } from './add-customers';
import { AddEstimatedSpend } from './add-estimated-spend';
import { AddForks } from './add-forks';
import { AddLongWork } from './add-long-work';
import { AddReleases } from './add-releases';
import { BoundReads } from './bound-reads';
import { BoundSearch } from './bound-search';
import { CreateHistory } from './create-history';

/** A released migration never changes. None is ever undone, since the tables can be rebuilt from the log. */
export const MIGRATIONS = [
  CreateHistory,
  AddCustomers,
  AddChats,
  AddAccountability,
  AddAlreadyRan,
  BoundReads,
  BoundSearch,
  AddEstimatedSpend,
  AddReleases,
  AddLongWork,
  AddForks,
  AddAttention,
];
