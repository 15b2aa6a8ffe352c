namespace PvsPortal
{
    using System.Collections.Generic;

    // A hive to load, and the branches to rename aside before anything else is done in it.
    internal sealed class Loading
    {
        public readonly string Area, File;
        readonly Dictionary<string, string> newNames = new Dictionary<string, string>(); // by path

        public Loading(Wire wire)
        {
            Area = wire.ReadName();
            File = wire.ReadName();
            for (int count = wire.Request.ReadInt32(); count > 0; count--)
            {
                newNames.Add(wire.ReadName(), wire.ReadName());
            }
        }

        public void RenameAside(Chain<Key> hive, string nextStep)
        {
            foreach (var branch in newNames)
            {
                Surprise.At(Area + branch.Key, nextStep, () =>
                {
                    string[] path = Paths.OfKey(branch.Key);
                    Surprise.Unless(path.Length > 0, "a hive's root cannot be renamed");
                    Key key = hive.Walk(path, path.Length);
                    Surprise.Unless(key != null, "the key does not exist");
                    key.Rename(branch.Value);
                    hive.Walk(path, path.Length - 1);
                });
            }
        }
    }
}
