namespace PvsPortal
{
    using System;
    using System.IO;

    // Opens every key of a loaded hive by name, and reads its permissions and values.
    internal sealed class Walk
    {
        const int MostFailures = 10000, Deepest = 512;

        readonly BinaryWriter failures = new BinaryWriter(new MemoryStream());
        int keyCount, valueCount, failureCount;

        public Walk(Key root)
        {
            Visit(root, "", 0);
        }

        // The three counts, then each failure's Win32 error and path.
        public void WriteTo(BinaryWriter reply)
        {
            reply.Write(keyCount);
            reply.Write(valueCount);
            reply.Write(failureCount);
            reply.Write(((MemoryStream)failures.BaseStream).ToArray());
        }

        void Visit(Key key, string path, int depth)
        {
            keyCount++;
            Attempt(path, () =>
            {
                key.ReadSecurity();
                for (int index = 0; key.HasValueAt(index); index++) valueCount++;
            });
            Attempt(path, () =>
            {
                string name;
                for (int index = 0; (name = key.SubkeyAt(index)) != null; index++)
                {
                    Surprise.Unless(depth < Deepest, "it lies too deep");
                    Enter(key, name, path + "\\" + name, depth + 1);
                }
            });
        }

        void Enter(Key parent, string name, string path, int depth)
        {
            Attempt(path, () =>
            {
                using (Key key = parent.Open(name))
                {
                    if (key == null) throw new Surprise("it is listed, but not found", Surprise.NotFound);
                    Visit(key, path, depth);
                }
            });
        }

        void Attempt(string path, Action step)
        {
            try
            {
                step();
            }
            catch (Surprise surprise)
            {
                if (failureCount == MostFailures) return;
                failureCount++;
                failures.Write(surprise.Code);
                failures.Write(path.Length * 2);
                foreach (char unit in path) failures.Write((ushort)unit);
            }
        }
    }
}
